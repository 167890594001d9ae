models:
  - name: int_constraint_ratios
    description: >
      One row per baseline cell and constraint, with the descriptive columns of its test.
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: ordinal, description: The constraint's position in the library (from 1).}
      - {name: constraint_id, description: The constraint.}
      - {name: element, description: The element.}
      - {name: category, description: The category.}
      - {name: n_runs, description: Valid baseline runs in the cell.}
      - {name: observed, description: Runs that picked the constraint.}
      - {name: expected, description: The mean of observed over the category.}
      - {name: obs_exp, description: Observed divided by expected with 0.5 added to each.}
      - {name: share_observed, description: Observed as a share of all picks.}
      - {name: share_expected, description: Expected as a share of all picks.}
      - {name: share_difference, description: The observed share minus the expected share.}
      - {name: direction, description: Either `over` or `under`. Null if observed equals expected.}
      - {name: is_degenerate, description: True if the category has one constraint.}
      - {name: n_nearest, description: Unmatched picks whose nearest constraint is this one.}
      - {name: mean_nearest, description: The mean of n_nearest over the category.}
