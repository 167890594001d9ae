models:
  - name: int_run_summaries
    description: >
      One row per variant, model, instruction, condition and baseline flag, with run counts.
    columns:
      - {name: study, description: The study's name.}
      - {name: variant, description: The variant.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: condition, description: The task condition.}
      - {name: is_baseline, description: True in the composition sample.}
      - {name: is_person, description: True for human responses.}
      - {name: budget, description: The number of picks requested (K).}
      - {name: library_id, description: The library.}
      - {name: n_offered, description: The length of the longest list offered.}
      - {name: n_runs, description: Planned runs.}
      - {name: n_valid, description: Valid runs.}
      - {name: n_pending, description: Runs without a response.}
      - {name: n_retried, description: Runs with more than one response.}
      - name: n_constrained
        description: Answered runs with constrained decoding and no decoder bias.
      - {name: n_numbered, description: Answered runs whose picks are list numbers.}
      - {name: n_decoder_biased, description: Answered runs with decoder bias.}
      - name: is_separate_human
        description: True for a human group that is excluded from the averages over models.
