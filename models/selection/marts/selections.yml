models:
  - name: selections
    description: >
      One row per run and matched pick of its deciding attempt. Invalid runs keep the picks that did
      match, so filter on `run_status`.
    config:
      meta: {study_by: runs.run_id}
    data_tests:
      - unique_key:
          arguments: {columns: [run_id, constraint_id]}
    columns:
      - name: run_id
        description: The run.
        data_tests:
          - relationships:
              arguments: {to: ref('runs'), field: run_id}
      - {name: library_id, description: The content hash of the library snapshot.}
      - name: constraint_id
        description: The constraint's id within its library.
        data_tests:
          - relationships:
              arguments: {to: ref('constraints'), field: constraint_id}
      - {name: list_position, description: "The constraint's position in the run's list, from 1."}
      - {name: pick_number, description: "The pick's position in the response, from 1."}
      - {name: reason, description: "Why the model chose it, in its own words."}
      - name: match_method
        description: >
          `number` (a list number); `exact`; `normalized` (case, punctuation or accents differed);
          `typo`; `reworded` (an article, a spelling or a label); `shortened`; or `ruled` (by the
          study's rulings).
      - {name: run_status, description: The run's status. Statistics use `valid` runs only.}
      - {name: is_synthetic, description: True for simulated data.}
