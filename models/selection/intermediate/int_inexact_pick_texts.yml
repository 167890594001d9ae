models:
  - name: int_inexact_pick_texts
    description: One row per library and picked text that is not an exact copy of a constraint.
    columns:
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: text, description: A pick as written.}
