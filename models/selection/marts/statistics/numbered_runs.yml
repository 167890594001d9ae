models:
  - name: numbered_runs
    description: >
      One row per planned run of the default variant, in an order that is the same in every
      warehouse.
    data_tests:
      - unique_key:
          arguments: {columns: [study, run_number]}
    columns:
      - {name: study, description: The study's name.}
      - {name: run_id, description: The run.}
      - {name: library_id, description: The library.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: condition, description: The task condition.}
      - {name: stage, description: 1 or 2.}
      - {name: replication, description: The replication (from 1).}
      - {name: status, description: The run's status.}
      - {name: is_baseline, description: True in the composition sample.}
      - {name: answer_number, description: 1 when the run's first response decided it.}
      - {name: run_number, description: The run's row in its study's count matrix (from 0).}
