models:
  - name: int_system_pairs
    description: >
      One row per pair of a study's systems, counted over the triples that both scored.
    columns:
      - {name: study, description: The study's name.}
      - {name: model_a, description: The first system's model.}
      - {name: method_a, description: The first system's method.}
      - {name: model_b, description: The second system's model.}
      - {name: method_b, description: The second system's method.}
      - {name: n, description: Number of triples that both systems scored.}
      - {name: only_a, description: Number of triples on which only the first system is correct.}
      - {name: only_b, description: Number of triples on which only the second system is correct.}
      - {name: difference, description: The first system's accuracy minus the second's.}
