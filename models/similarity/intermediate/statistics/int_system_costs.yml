models:
  - name: int_system_costs
    description: >
      One row per system that was not imported. A call that two methods share counts for each.
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: "The model's name; for a vote, the voters' names joined by +."}
      - {name: method, description: "The method, as in judgments."}
      - {name: triples, description: Number of triples that have their texts and are not pending.}
      - {name: calls, description: "Number of attempted calls, including reviews."}
      - {name: calls_unpriced, description: Number of those calls without a price.}
      - {name: cost_usd, description: Their total cost; null if any call has no price.}
      - {name: cost_per_triple, description: cost_usd / triples.}
      - {name: calls_per_triple, description: calls / triples.}
