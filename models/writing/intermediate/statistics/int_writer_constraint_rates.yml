models:
  - name: int_writer_constraint_rates
    description: >
      One row per writer and constraint with a verdict. The rates are uncorrected, because one
      constraint has too few labels to correct them.
    columns:
      - {name: study, description: The study's name.}
      - {name: writer, description: The writer's name.}
      - {name: constraint_id, description: The constraint's id in the library.}
      - {name: ordinal, description: The constraint's position in the library.}
      - {name: element, description: The constraint's element.}
      - {name: category, description: The constraint's category.}
      - {name: text, description: The constraint's text.}
      - {name: n_free, description: Number of checks of free stories.}
      - {name: free_rate, description: The mean verdict of those checks.}
      - name: n_assigned
        description: Number of checks of stories that were assigned the constraint.
      - {name: assigned_rate, description: The mean verdict of those checks.}
      - name: n_unassigned
        description: Number of checks of stories that were assigned other constraints.
      - {name: unassigned_rate, description: The mean verdict of those checks.}
      - {name: lift, description: "`assigned_rate` minus `unassigned_rate`."}
