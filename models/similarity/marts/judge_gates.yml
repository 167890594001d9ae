models:
  - name: judge_gates
    description: >
      One row per study and step that scores aspects: the gate applied to its responses.
    data_tests:
      - unique_key:
          arguments: {columns: [study, step]}
    columns:
      - {name: study, description: The study's name.}
      - {name: step, description: "A scoring method, built in or custom."}
      - {name: aspects, description: "Their names, in the order of the schema."}
      - {name: weights, description: "Their weights, in that order."}
      - {name: total_weight, description: The sum of the weights.}
      - {name: min_margin, description: A response whose weighted mean margin is smaller is weak.}
      - name: min_aspect_margin
        description: A response with no aspect's margin this large is weak.
      - name: none_limit
        description: This many aspects that favour neither story are weak; null when off.
      - {name: use_swap, description: Whether a response is weak when the two orders disagree.}
      - {name: is_synthetic, description: True in a simulated study.}
