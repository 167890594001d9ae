models:
  - name: int_pilot_models
    description: >
      One row per model, with its valid share and cost in the default variant's condition 2-2.
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study.}
      - {name: valid_share, description: The share of answered runs that are valid.}
      - {name: cost_usd, description: The mean cost of an answered run including its retries.}
      - name: n_unpriced
        description: Answered runs excluded from cost_usd because an attempt's cost is unknown.
      - {name: n_instructions, description: Distinct instructions.}
