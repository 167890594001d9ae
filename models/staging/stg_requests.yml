models:
  - name: stg_requests
    description: One row per request sent.
    columns:
      - {name: request_id, description: "The arm's id, a hyphen and the unit."}
      - {name: arm_id, description: "The arm: one model with one template."}
      - {name: unit, description: The request's identifier within its arm.}
      - name: options
        description: The `ordinal` of each constraint offered, in the order shown.
      - {name: inputs, description: The values of the template's placeholders.}
      - {name: parent_attempt_id, description: The response that the request quotes.}
      - {name: prompt_chars, description: Characters in the prompt.}
      - {name: prompt_words, description: Words in the prompt.}
