models:
  - name: rulings
    description: One row per study and text that its `rulings` file resolves.
    data_tests:
      - unique_key:
          arguments: {columns: [study, ruling_key]}
    columns:
      - {name: study, description: The study that the ruling applies to.}
      - {name: ruling_key, description: "The text in lower case, with plain spacing."}
      - {name: text, description: The text as the file gives it.}
      - {name: constraint_id, description: "The constraint that it resolves to, or null for none."}
