models:
  - name: int_variant_runs
    description: >
      One row per model run of any variant that has the baseline's condition and stage and no
      decoder bias.
    columns:
      - {name: study, description: The study's name.}
      - {name: run_id, description: The run.}
      - {name: variant, description: The variant.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: replication, description: The replication (from 1).}
      - {name: status, description: The run's status.}
      - {name: answer_format, description: Either `text` or `numbers`.}
      - {name: is_person, description: True for human responses.}
      - {name: element_picks, description: A valid run's picks per element in library order.}
