models:
  - name: writing_calls
    description: This task's rows of `calls`.
    columns:
      - {name: request_id, description: "The request's id, for `storyprobe show`."}
      - {name: study, description: The study's name.}
      - {name: step, description: "`story`, `check` or `embedding`."}
      - {name: model, description: The model's name in the study file.}
      - name: status
        description: "`pending`, `valid`, or why the deciding response is not valid."
      - name: is_planned
        description: False for a request that has a response but is no longer planned.
      - {name: attempts, description: Number of attempts.}
      - {name: answers, description: Number of attempts with a response.}
      - {name: attempt_id, description: The deciding attempt.}
      - {name: served_model, description: The model name that the provider reported.}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - {name: parent_attempt_ids, description: The story that the request depends on.}
      - name: inputs
        description: That story and the constraints to list, as JSON, until the request is valid.
      - {name: arm_id, description: "The arm: one model with one template."}
      - {name: is_synthetic, description: True when the study's models are simulated.}
