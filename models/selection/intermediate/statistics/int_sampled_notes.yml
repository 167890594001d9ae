models:
  - name: int_sampled_notes
    description: A fixed random sample of up to 20 compatibility notes per model and instruction.
    columns:
      - {name: study, description: The study's name.}
      - {name: run_id, description: The run.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: sample_rank, description: The note's position in its cell's sample (from 1).}
      - {name: n_notes, description: The study's notes before sampling.}
      - {name: compatibility, description: The note's text.}
      - {name: picks, description: The ids of the run's picks in order.}
