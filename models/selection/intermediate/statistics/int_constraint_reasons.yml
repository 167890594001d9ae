models:
  - name: int_constraint_reasons
    description: One row per model and constraint that it picked, with a sample of its reasons.
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study.}
      - {name: ordinal, description: The constraint's position in the library (from 1).}
      - {name: constraint_id, description: The constraint.}
      - {name: element, description: The element.}
      - {name: category, description: The category.}
      - {name: text, description: The constraint's text.}
      - {name: axes, description: The names of the constraint's axes.}
      - name: is_baseline
        description: False if the study has no valid baseline run and all valid runs are used.
      - {name: picks, description: Runs that picked the constraint.}
      - {name: n_reasons, description: Picks with a reason.}
      - {name: reason_bytes, description: The reasons' size with 30 bytes of overhead for each.}
      - name: quotes
        description: Up to 500 pairs of instruction and reason in a fixed random order.
