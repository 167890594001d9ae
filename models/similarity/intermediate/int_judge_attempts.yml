models:
  - name: int_judge_attempts
    description: One row per attempt at a similarity request, with its verdict or its vector.
    columns:
      - {name: attempt_id, description: The attempt.}
      - {name: request_id, description: The request.}
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - {name: started_at, description: "When the attempt began, in UTC."}
      - {name: status, description: "valid, or why it is not."}
      - {name: is_answer, description: "Whether the provider returned a response, valid or not."}
      - {name: served_model, description: The model name that the provider reported.}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - {name: closer, description: "The verdict, with A and B as the model saw them."}
      - {name: vector, description: An embedding model's vector for one story.}
      - {name: weights, description: A hash of the embedding model's weights.}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
