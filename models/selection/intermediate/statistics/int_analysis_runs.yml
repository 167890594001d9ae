models:
  - name: int_analysis_runs
    description: One row per planned run of the default variant, with its role in each analysis.
    columns:
      - {name: study, description: The study's name.}
      - {name: run_id, description: The run.}
      - {name: run_number, description: The run's row in its study's count matrix (from 0).}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: condition, description: The task condition.}
      - {name: status, description: The run's status.}
      - {name: is_baseline, description: True in the composition sample.}
      - {name: is_constrained, description: True under constrained decoding.}
      - {name: is_person, description: True for human responses.}
      - {name: answer_format, description: Either `text` or `numbers`.}
      - name: has_decoder_bias
        description: True if decoding was restricted to the constraints' texts.
      - {name: is_first_answer, description: True if the run's first response decided it.}
      - name: contrast_cause
        description: Either `used` or why the condition contrasts exclude the run. Null in stage 2.
      - name: unit_number
        description: The lowest run_number of the run's unit in the condition contrasts.
