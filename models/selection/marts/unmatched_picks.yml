models:
  - name: unmatched_picks
    description: >
      One row per response and pick that matches no offered constraint, including responses that
      were retried.
    data_tests:
      - unique_key:
          arguments: {columns: [attempt_id, pick_number]}
    columns:
      - {name: study, description: The study.}
      - name: run_id
        description: The run.
        data_tests:
          - relationships:
              arguments: {to: ref('runs'), field: run_id}
      - {name: attempt_id, description: The attempt that returned the response.}
      - {name: pick_number, description: "The pick's position in the response, from 1."}
      - {name: text, description: What the model wrote as the constraint.}
      - {name: ruling_key, description: One ruling applies to all texts with this key.}
      - name: cause
        description: >
          `unknown` (no rule or ruling fits), `ruled_out` (ruled to be no constraint) or
          `not_offered` (a constraint, but not in this run's list).
      - name: nearest_id
        description: >
          For an `unknown` pick, the offered constraint whose words are most similar to its own.
          Null when it shares none. A heuristic that no published figure depends on.
        data_tests:
          - relationships:
              arguments: {to: ref('constraints'), field: constraint_id}
      - {name: second_id, description: The next nearest.}
      - {name: is_synthetic, description: True for simulated data.}
