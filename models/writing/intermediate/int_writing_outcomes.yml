models:
  - name: int_writing_outcomes
    description: >
      One row per attempted request. A story's first response is final even if refused, truncated or
      empty; otherwise the earliest valid response decides, or else the latest.
    columns:
      - {name: request_id, description: "The request's id, for `storyprobe show`."}
      - {name: status, description: "`valid`, or why the deciding response is not."}
      - {name: attempts, description: Number of attempts.}
      - {name: answers, description: Number of attempts with a response.}
      - name: attempt_id
        description: The deciding attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('responses'), field: attempt_id}
      - {name: served_model, description: The model name that the provider reported.}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - {name: arm_id, description: The arm.}
