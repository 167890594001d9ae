models:
  - name: judge_calls
    description: >
      One row per similarity request that can be sent, and per request with a response that the
      study has since dropped. Pending reviews are the review queue. The deciding attempt is the
      earliest valid one, or else the latest.
    data_tests:
      - unique_key:
          arguments: {columns: [request_id]}
    columns:
      - name: request_id
        description: "A stable id: the arm's hash and that of the stories shown."
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - name: step
        description: >
          The prompt: a method with one prompt, extract_theme, extract_course, extract_outcomes,
          abstract, review, NAME+review, embedding or imported.
      - name: status
        description: >
          The first that applies of pending, failed, wrong_model, prompt_cut, refused, truncated,
          empty, unparseable, missing_field, invalid_value, out_of_range, valid.
      - name: is_planned
        description: False when no method of the current plan requires the request.
      - {name: methods, description: The methods whose verdicts depend on the request.}
      - {name: attempts, description: Number of attempts.}
      - {name: answers, description: Number of attempts with a response.}
      - {name: answer_number, description: "The deciding response's index among those, from 1."}
      - {name: served_model, description: The model name that the provider reported.}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - {name: cost_usd, description: The cost of all its attempts; null when pending or unknown.}
      - name: attempt_id
        description: The deciding attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('judge_answers'), field: attempt_id}
      - name: parent_attempt_ids
        description: The earlier responses that a planned review or abstract judgment quotes.
      - name: reviewed_model
        description: For a planned review, the model whose response it is shown.
      - name: arm_id
        description: "The arm: one model given one step's prompt."
        data_tests:
          - relationships:
              arguments: {to: ref('arms'), field: arm_id}
      - {name: is_synthetic, description: True for simulated data.}
