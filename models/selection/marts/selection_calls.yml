models:
  - name: selection_calls
    description: This task's rows of `calls`.
    data_tests:
      - unique_key:
          arguments: {columns: [request_id]}
    columns:
      - {name: request_id, description: "The arm's id, a hyphen and the unit."}
      - {name: study, description: The study's name.}
      - {name: step, description: Which of the task's kinds of request this is.}
      - {name: model, description: The model's name in the study file.}
      - name: status
        description: "`pending`, `valid`, or why the deciding response is not valid."
      - name: is_planned
        description: False for a request that has a response but is no longer planned.
      - {name: attempts, description: Number of attempts.}
      - {name: answers, description: Number of attempts with a response.}
      - name: attempt_id
        description: The deciding attempt, which is the earliest valid one, or else the latest.
      - {name: served_model, description: The model name that the provider reported.}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - {name: parent_attempt_ids, description: The earlier responses that the request depends on.}
      - name: inputs
        description: The quoted content of those responses, as JSON, until the request is valid.
      - {name: arm_id, description: "The arm: one model with one template."}
      - {name: is_synthetic, description: True for simulated data.}
