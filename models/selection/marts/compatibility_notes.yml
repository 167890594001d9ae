models:
  - name: compatibility_notes
    description: One row per run whose response has a compatibility note.
    config:
      meta: {study_by: runs.run_id}
    data_tests:
      - unique_key:
          arguments: {columns: [run_id]}
    columns:
      - {name: run_id, description: The run.}
      - {name: compatibility, description: The model's closing paragraph.}
      - {name: run_status, description: The run's status. Statistics use `valid` runs only.}
      - {name: is_synthetic, description: True for simulated data.}
