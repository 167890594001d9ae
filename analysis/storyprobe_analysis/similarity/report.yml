# A similarity study's report. docs/development/architecture.md describes the keys.
question: Can the models tell which of two stories is closer to a third?
references:
  - >-
    Sawiński (2026). FactUEP at SemEval-2026 Task 4: Structured Narrative Similarity Scoring with
    Aspect Decomposition and Weak-Signal Gating.

terms: [Triple, System, Aspects, Margin, Gate, 95% CI]
term_columns: [method]

# The first non-empty view is used.
key_figure:
  - from: judge_accuracy
    name: accuracy
    row_filter: where n > 0
    order_by: accuracy desc
    caption: The share of labelled triples that each system got right, with 95% intervals. The line is chance.
    citation: the paper's Tables 1 and 2
    columns: model method n accuracy n_failed answered_accuracy n_review_failed n_pending n_review_pending
    chart: {kind: forest, value: accuracy, row: model method, reference: 0.5}
  - {from: judge_statuses, name: verdicts, is_expanded: true}

sections:
  - title: Systems
    term_columns: [method, status]
    tables:
      - {from: judge_comparisons, order_by: p_value, filters: [model_a, method_a, model_b, method_b]}
      # The row filters of the next two views are mutually exclusive.
      - &by_cost
        from: judge_accuracy
        join: judge_costs
        name: accuracy_by_cost
        title: Accuracy against cost
        row_filter: where n > 0 and method != 'imported' qualify count(*) over () > 1 and bool_and(cost_usd is not null) over () and max(cost_usd) over () > 0
        caption: Each system's accuracy, with its 95% interval, against its cost.
        columns: model method accuracy cost_per_triple
        chart: {kind: scatter, value: accuracy, x: cost_per_triple, group: model method}
      - <<: *by_cost
        row_filter: where n > 0 and method != 'imported' qualify count(*) over () > 1 and (bool_or(cost_usd is null) over () or max(cost_usd) over () = 0)
        caption: Each system's accuracy, with its 95% interval, against the calls it made, because prices are zero or not all known.
        columns: model method accuracy calls_per_triple
        chart: {kind: scatter, value: accuracy, x: calls_per_triple, group: model method}
      - {from: judge_statuses, filters: [model, method]}
      - {from: judge_costs}
      - {from: aspect_votes}

  - title: Reviews
    tables:
      - from: judge_flips
        name: flips
        row_filter: where n_reviewed > 0
        chart: {kind: forest, value: gain, row: model method, reference: 0}
      - {from: judge_subsets}

  - title: The gate
    tables:
      - {from: gate_tuning, columns: model method n n_review_failed current_gain in_sample_gain cv_gain, is_expanded: true}
      - from: gate_grid
        split_by: [model, method]
        name: gate
        caption: >-
          Accuracy (%) if verdicts under either margin went to review. The study's gate is outlined.
          The best cell flatters: it is chosen on these same triples.
        citation: the paper's Figure 1
        chart: {kind: heatmap, value: accuracy, row: min_margin, column: min_aspect_margin, highlight: is_current}

  - title: Position bias
    tables:
      - from: position_bias
        title: How often the story shown first was chosen
        chart: {kind: forest, value: first_share, row: model method, reference: 0.5}

  - title: Triples
    cards: [triples]
