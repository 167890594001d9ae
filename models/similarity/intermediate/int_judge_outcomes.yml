models:
  - name: int_judge_outcomes
    description: "One row per attempted request: its earliest valid attempt, or else its latest."
    columns:
      - name: request_id
        description: The attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('stg_requests'), field: request_id}
      - {name: attempt_id, description: The deciding attempt.}
      - {name: status, description: "valid, or why it is not."}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - {name: served_model, description: The model name that the provider reported.}
      - {name: closer, description: "The verdict, with A and B as the model saw them."}
      - {name: weights, description: A hash of the embedding model's weights.}
      - {name: attempts, description: Number of attempts.}
      - {name: answers, description: Number of attempts with a response.}
      - {name: answer_number, description: "The deciding response's index among those, from 1."}
      - {name: arm_id, description: The arm.}
