models:
  - name: stg_attempts
    description: One row per finished attempt.
    columns:
      - {name: row_number, description: The row's position in `raw.attempts`.}
      - {name: attempt_id, description: The attempt.}
      - {name: request_id, description: "The arm's id, a hyphen and the unit."}
      - {name: started_at, description: When the attempt began.}
      - {name: finished_at, description: When it ended.}
      - {name: envelope, description: The body's format.}
      - {name: endpoint, description: The endpoint URL.}
      - {name: sent, description: The parameters sent.}
      - {name: batch_id, description: "The batch id, if sent in a batch."}
      - {name: http_status, description: The HTTP status.}
      - {name: failure, description: "The failure type, if there is no response."}
      - {name: is_oversized, description: Whether the body was truncated at the size limit.}
      - {name: billed_input_tokens, description: Input tokens billed.}
      - {name: billed_output_tokens, description: Output tokens billed.}
      - {name: price, description: Dollars per million tokens at the time.}
      - {name: charged_usd, description: The amount charged to the budget.}
      - {name: body, description: The unmodified response body.}
      - {name: arm_id, description: The arm.}
