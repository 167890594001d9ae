models:
  - name: position_runs
    description: >
      One row per run of the default variant outside condition 3, with its inclusion status in the
      position analysis.
    data_tests:
      - unique_key:
          arguments: {columns: [run_id]}
    columns:
      - {name: study, description: The study's name.}
      - {name: run_id, description: The run.}
      - {name: cause, description: Either `used` or why the run is excluded.}
