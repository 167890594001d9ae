models:
  - name: similarity_calls
    description: This task's rows of `calls`.
    data_tests:
      - unique_key:
          arguments: {columns: [request_id]}
    columns:
      - {name: request_id, description: "The arm's id, a hyphen and the unit."}
      - {name: study, description: The study's name.}
      - {name: step, description: Which of the task's kinds of call this is.}
      - {name: model, description: The model's name in the study file.}
      - {name: status, description: "`pending`, `valid`, or why the deciding answer is not valid."}
      - {name: is_planned, description: False when the study no longer asks for this answered call.}
      - {name: attempts, description: Attempts made.}
      - {name: answers, description: Attempts that the provider answered.}
      - {name: attempt_id, description: "The deciding attempt, which is the earliest valid one, or else the latest."}
      - {name: served_model, description: The model that the provider says answered.}
      - {name: read_method, description: "How the JSON was found: direct, extracted or repaired."}
      - {name: parent_attempt_ids, description: The earlier answers that the call rests on.}
      - {name: inputs, description: "What it quotes of them, as JSON, until it is valid."}
      - {name: arm_id, description: One model given one template.}
      - {name: is_synthetic, description: True when a simulated model answered.}
