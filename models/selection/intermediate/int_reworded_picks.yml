models:
  - name: int_reworded_picks
    description: >
      One row per library and picked text that equals or is a substring of one constraint after
      canonicalization, and whose words no other constraint contains.
    columns:
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: text, description: A pick as written.}
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: match_method, description: "`reworded` or `shortened`."}
