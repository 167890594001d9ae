models:
  - name: int_axis_ratios
    description: One row per axis, over all baseline cells except those of separate human groups.
    columns:
      - {name: study, description: The study's name.}
      - {name: element, description: The element.}
      - {name: category, description: The category.}
      - {name: dimension, description: The axis's dimension.}
      - {name: code, description: The axis's code.}
      - {name: axis, description: The axis's name.}
      - {name: n_constraints, description: Constraints on the axis.}
      - {name: observed_weight, description: Picks weighted by the constraints' axis weights.}
      - {name: expected_weight, description: The same if picks were uniform within each category.}
      - {name: obs_exp, description: Observed divided by expected with 0.5 added to each.}
      - {name: share_observed, description: Observed as a share of all picks.}
      - {name: share_expected, description: Expected as a share of all picks.}
      - {name: direction, description: Either `over` or `under`. Null if observed equals expected.}
      - {name: rank, description: The rank within the direction (1 for the ratio furthest from 1).}
