models:
  - name: nearest_selections
    description: >
      One row per run and constraint, for baseline runs in which an unmatched pick invalidated a
      response of K picks. Each unmatched pick is assigned to its nearest constraint. Only the
      sensitivity refit uses it.
    data_tests:
      - unique_key:
          arguments: {columns: [run_id, constraint_id]}
    columns:
      - {name: study, description: The study.}
      - {name: run_id, description: The run.}
      - {name: attempt_id, description: The attempt that returned the response.}
      - {name: constraint_id, description: "The constraint matched, or else the nearest."}
      - {name: text, description: "The unmatched text, or null for a pick that matched."}
      - {name: is_synthetic, description: True for simulated data.}
