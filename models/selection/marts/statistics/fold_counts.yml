models:
  - name: fold_counts
    description: >
      One row per model, instruction, fold and picked constraint, over the default variant's valid
      baseline runs.
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, instruction, fold, constraint_id]}
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: fold, description: A cell's runs are assigned round-robin to folds 0 to 19.}
      - {name: constraint_id, description: The constraint.}
      - {name: picks, description: Runs of the fold that picked the constraint.}
