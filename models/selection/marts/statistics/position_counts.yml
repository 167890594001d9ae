models:
  - name: position_counts
    description: >
      One row per model, list length and position, over the default variant's valid runs with a
      fully shuffled list.
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, list_length, list_position]}
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study.}
      - {name: list_length, description: Constraints offered in a run.}
      - {name: list_position, description: The position in the list (from 1).}
      - {name: n_runs, description: Runs shown a list of this length.}
      - name: split_pairs
        description: Picked times unpicked constraints summed over runs. It sets the null variance.
      - {name: picks, description: Runs that picked the constraint at this position.}
