models:
  - name: answers
    description: >
      One row per attempt whose response is checked against the schema stored with its arm. The
      values of the valid ones are in `answer_fields`.
    config:
      meta: {study_by: arms.arm_id}
    data_tests:
      - unique_key:
          arguments: {columns: [attempt_id]}
    columns:
      - name: attempt_id
        description: The attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('responses'), field: attempt_id}
      - {name: request_id, description: The request.}
      - {name: arm_id, description: The model and template that the request belongs to.}
      - {name: started_at, description: "When the attempt began, in UTC."}
      - {name: is_answer, description: "Whether the provider returned a response, valid or not."}
      - {name: served_model, description: The model name that the provider reported.}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - name: status
        description: >
          The first that applies of failed, wrong_model, prompt_cut, refused, truncated, empty,
          unparseable, missing_field, invalid_value, out_of_range, valid.
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
