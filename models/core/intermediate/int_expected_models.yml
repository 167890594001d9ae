models:
  - name: int_expected_models
    description: One row per arm, with the model names that its responses may report.
    columns:
      - {name: arm_id, description: The arm.}
      - {name: requested_model, description: The provider's name for the model that was requested.}
      - {name: is_local, description: Whether the server is on this machine or a private network.}
      - {name: reports_model_name, description: Whether a served name is compared with the request.}
      - {name: served_as_by_model, description: "The study's `served_as` lists, by model."}
      - {name: served_as, description: "Other names accepted for this arm's model, in lower case."}
