models:
  - name: int_ambiguous_responses
    description: One row per selection response whose prose may contradict the picks in its JSON.
    columns:
      - {name: attempt_id, description: The attempt that returned the response.}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
