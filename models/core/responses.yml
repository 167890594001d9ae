models:
  - name: responses
    description: >
      One row per finished attempt, parsed from its provider's envelope. Each body is parsed once.
    config:
      meta: {study_by: arms.arm_id}
    data_tests:
      - unique_key:
          arguments: {columns: [attempt_id]}
    columns:
      - name: attempt_id
        description: The attempt.
      - name: request_id
        description: The request.
        data_tests:
          - relationships:
              arguments: {to: ref('stg_requests'), field: request_id}
      - name: arm_id
        description: The model and template that the request belongs to.
        data_tests:
          - relationships:
              arguments: {to: ref('arms'), field: arm_id}
      - name: started_at
        description: When the attempt was sent or put in a batch, in UTC.
      - name: finished_at
        description: When its response was recorded, in UTC.
      - name: failure
        description: The failure type. Null if the provider returned a response, valid or not.
      - name: served_model
        description: The model name that the provider reported.
      - name: finish_reason
        description: The provider's finish reason, or its error code.
      - name: refusal
        description: The words or category of a refusal, where the provider gives them.
      - name: text
        description: The response text, without reasoning from a separate field or between markers.
      - name: marked_text
        description: The original text, if reasoning or markers were removed. Otherwise null.
      - name: is_json
        description: Whether the model wrote one JSON object or array and nothing else.
      - name: is_finished
        description: >
          Whether the finish reason is a normal stop. If not, and `fault` is null, only closed JSON
          can show that the response is complete.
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
      - name: fault
        description: >
          The first that applies of failed, wrong_model, prompt_cut, refused, truncated and empty.
          Null when the text is ready to parse.
      - name: build_id
        description: The dbt invocation that parsed this attempt.

unit_tests:
  - name: envelopes_yield_text_and_fault
    model: responses
    overrides: {macros: {is_incremental: false}}
    given:
      - {input: ref('answer_words'), rows: []}
      - input: ref('finish_reasons')
        rows:
          - {finish_reason: stop, outcome: complete}
          - {finish_reason: length, outcome: truncated}
      - input: ref('stg_requests')
        rows: [{request_id: a-1, arm_id: a}]
      - input: ref('int_expected_models')
        format: sql
        rows: |
          select 'a' as arm_id, 'gpt-5' as requested_model, false as is_local,
            true as reports_model_name, []::text[] as served_as
      - input: ref('stg_attempts')
        rows:
          - attempt_id: reasoning_block
            envelope: openai
            body: '{"choices": [{"message": {"content": "<think>B</think>A"}, "finish_reason": "stop"}]}'
          - attempt_id: truncated
            envelope: openai
            body: '{"choices": [{"message": {"content": "A"}, "finish_reason": "length"}]}'
          - attempt_id: model_snapshot
            request_id: a-1
            envelope: openai
            body: '{"model": "gpt-5-2025-08-07", "choices": [{"message": {"content": "A"}}]}'
          - attempt_id: other_model
            request_id: a-1
            envelope: openai
            body: '{"model": "gpt-5-mini", "choices": [{"message": {"content": "A"}}]}'
          - attempt_id: anthropic_batch
            envelope: anthropic
            batch_id: b
            body: '{"result": {"message": {"content": [{"type": "text", "text": "A"}]}}}'
          - attempt_id: google_thought
            envelope: google
            body: '{"candidates": [{"content": {"parts": [{"text": "B", "thought": true}, {"text": "A"}]}}]}'
          - {attempt_id: not_json, envelope: openai, body: Bad Gateway}
    expect:
      rows:
        - {attempt_id: reasoning_block, text: A, fault: null}
        - {attempt_id: truncated, text: A, fault: truncated}
        - {attempt_id: model_snapshot, text: A, fault: null}
        - {attempt_id: other_model, text: A, fault: wrong_model}
        - {attempt_id: anthropic_batch, text: A, fault: null}
        - {attempt_id: google_thought, text: A, fault: null}
        - {attempt_id: not_json, text: null, fault: failed}
