models:
  - name: attempts
    description: >
      One row per attempt, finished or only recorded as an intent, with its tokens and cost.
    data_tests:
      - unique_key:
          arguments: {columns: [attempt_id]}
    columns:
      - name: attempt_id
        description: The attempt.
      - name: request_id
        description: "The request: a row of `calls`."
      - name: study
        description: The study's name.
        data_tests:
          - relationships:
              arguments: {to: ref('studies'), field: study}
      - name: model
        description: The model's name in the study.
      - name: is_synthetic
        description: Whether the model is simulated.
      - name: provider
        description: The provider, as the study file names it.
      - name: requested_model
        description: The provider's name for the model that was requested.
      - name: served_model
        description: The model name that the provider reported.
      - name: requested
        description: The settings that the study requested, as JSON.
      - name: sent
        description: The parameters that were sent, as JSON, without the prompt and the schema.
      - name: endpoint
        description: The endpoint URL.
      - name: started_at
        description: When the attempt was sent or put in a batch, in UTC.
      - name: finished_at
        description: When its response was recorded, in UTC. Null if none was.
      - name: http_status
        description: The status of the response. Null if there was none.
      - name: failure
        description: >
          Why there is no response to parse, or null. It is `unresolved` for an attempt in flight or
          lost with its process, `in_batch` while its batch is open, and `too_large` for a truncated
          body.
      - name: finish_reason
        description: The provider's finish reason, or its error code.
      - name: fault
        description: As in `responses`.
      - name: input_tokens
        description: Tokens of the prompt, cached ones included. Null if not reported.
      - name: cached_tokens
        description: The part of the input that was read from a cache.
      - name: cache_write_tokens
        description: The part of the input that was written to a cache.
      - name: output_tokens
        description: Billed output tokens, reasoning included.
      - name: reasoning_tokens
        description: The part of the output that was reasoning, where reported.
      - name: is_batch
        description: Whether the attempt went in a batch, at half price.
      - name: batch_id
        description: storyprobe's id for that batch.
      - name: cost_usd
        description: >
          Reported tokens at the price of the time, or else at the current price. Zero for a free or
          unbilled attempt, and null when the price or the tokens are unknown.
      - name: charged_usd
        description: >
          The amount charged to the budget: the cost, or the worst case where no tokens were
          reported. Null for an attempt made without a price.
