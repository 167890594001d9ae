models:
  - name: constraint_counts
    description: >
      One row per study, model, instruction and constraint, over the default variant's valid
      baseline runs.
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, instruction, constraint_id]}
    columns:
      - {name: study, description: The study's name.}
      - {name: library_id, description: The library.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: constraint_id, description: The constraint.}
      - {name: element, description: The element.}
      - {name: category, description: The category within that element.}
      - {name: n_runs, description: Valid baseline runs of this model and instruction.}
      - {name: observed, description: Runs that picked the constraint.}
      - {name: expected, description: The category's picks divided equally among its constraints.}
      - {name: is_synthetic, description: True for simulated data.}
