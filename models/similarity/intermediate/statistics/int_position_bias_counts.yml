models:
  - name: int_position_bias_counts
    description: One row per model and step that was requested in both story orders.
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name.}
      - {name: method, description: "The step, as in judge_scores."}
      - {name: n, description: Number of distinct triples with a verdict in both orders.}
      - {name: n_excluded, description: Number of triples without a verdict in both orders.}
      - {name: consistent, description: Number of triples where both orders chose the same story.}
      - name: always_first
        description: Number of triples where both orders chose the first position.
      - name: always_second
        description: Number of triples where both orders chose the second position.
      - {name: difference, description: (always_first - always_second) / n.}
