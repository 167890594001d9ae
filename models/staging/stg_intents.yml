models:
  - name: stg_intents
    description: One row written before each send.
    columns:
      - {name: attempt_id, description: The attempt.}
      - {name: request_id, description: "The arm's id, a hyphen and the unit."}
      - {name: created_at, description: When the row was written.}
      - {name: is_paid, description: Whether the attempt can cost money.}
      - {name: reserved_input_tokens, description: Upper bound on billed input tokens.}
      - {name: reserved_output_tokens, description: Upper bound on billed output tokens.}
      - {name: reserved_usd, description: "Upper bound on the cost, in US dollars."}
      - {name: batch_id, description: "The batch id, if sent in a batch."}
      - {name: arm_id, description: The arm.}
