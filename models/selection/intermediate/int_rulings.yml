models:
  - name: int_rulings
    description: "One row per study and text that its `rulings` file settles."
    columns:
      - {name: study, description: The study. A ruling holds in no other.}
      - {name: ruling_key, description: "The text in lower case, with plain spacing."}
      - {name: text, description: The text as the file gives it.}
      - {name: constraint_id, description: "What it means, or null for no constraint."}
