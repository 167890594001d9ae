models:
  - name: constraints
    description: >
      One row per library and constraint, from the snapshots taken at collection. Editing a library
      file adds a snapshot and leaves the old one as it was.
    config:
      meta: {study_by: studies.library_id}
    data_tests:
      - unique_key:
          arguments: {columns: [library_id, constraint_id]}
    columns:
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: element, description: The constraint's element.}
      - {name: category, description: The constraint's category.}
      - {name: text, description: The constraint's text in the prompt.}
      - {name: ordinal, description: "Its position in the library, from 1."}
      - {name: axes, description: "Its axes, as a list; `constraint_axes` has them as rows."}
