models:
  - name: offered_options
    description: One row per run and offered constraint, for runs that have a response.
    config:
      meta: {study_by: runs.run_id}
    data_tests:
      - unique_key:
          arguments: {columns: [run_id, constraint_id]}
    columns:
      - {name: run_id, description: The run.}
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: list_position, description: "The constraint's position in the run's list, from 1."}
      - {name: is_synthetic, description: True for simulated data.}
