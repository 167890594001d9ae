# A writing study's report. docs/development/architecture.md describes the keys.
question: What do the models do when they write?
references:
  - >-
    Jung, Choi, Chae and Jung (2026). Style over Story. arXiv 2510.02025. It gives the published
    library of constraints and the selection design, and has no writing study.

terms: [Constraint, free, assigned, Check, Lift, 95% CI]
term_columns: [basis]

# The first non-empty view is used.
key_figure:
  - from: adherence_bases
    name: lift
    title: How far each writer obeys
    row_filter: where element is null and is_headline and lift is not null
    caption: The rate at which stories meet assigned constraints, less the rate for others, with 95% intervals.
    columns: writer basis n_stories assigned_rate unassigned_rate lift
    chart: {kind: forest, value: lift, row: writer, group: basis, reference: 0}
  - from: expression_bases
    name: unprompted
    title: How often free stories meet a constraint
    row_filter: where element is null and is_headline
    caption: The share of all checks of free stories that hold, with 95% intervals.
    columns: writer basis n_stories n_checks rate
    chart: {kind: forest, value: rate, row: writer, group: basis, reference: 0}
  - from: homogeneity
    name: likeness
    row_filter: where cosine is not null qualify comparison = first(comparison) over (order by condition desc, _row)
    columns: comparison writer n_stories cosine
    chart: {kind: forest, value: cosine, row: writer, reference: 0}

sections:
  - title: Unprompted
    text: What does each writer do when it is given no constraint?
    term_columns: [basis]
    tables:
      - from: expression_rates
        name: expression_by_element
        title: What free stories do, by element
        row_filter: where category is null
        split_by: basis
        caption: How often a story written without constraints meets one anyway, with 95% intervals.
        chart: {kind: forest, value: rate, row: element, group: writer, reference: 0}
      - from: expression_rates
        name: expression_by_category
        title: What free stories do, by category
        row_filter: where category is not null
        split_by: basis
        caption: The same rate (%) for each category. The intervals are among the numbers. Categories are corrected once each has 20 labels.
        filters: [writer, element]
        chart: {kind: heatmap, value: rate, row: element category, column: writer}

  - title: Obedience
    text: What does each writer obey?
    term_columns: [basis]
    tables:
      - from: adherence
        split_by: basis
        columns: writer element basis n_stories assigned_rate unassigned_rate lift
        filters: [writer, element]
        chart: {kind: forest, value: lift, row: element, group: writer, reference: 0}

  - title: Preferences
    text: >-
      Do the constraints that a model says it would use show in its stories? Some constraints are
      simply common or easy, so its own preferences are also set against the other models'.
    terms: [Preferences]
    tables:
      - &correlations
        from: preference_links
        name: link_to_free_stories
        title: Do preferences predict what free stories do?
        row_filter: where outcome = 'unprompted rate'
        columns: writer predictor n correlation p_value q_value
        chart: {kind: forest, value: correlation, row: writer, group: predictor, reference: 0}
      - <<: *correlations
        name: link_to_lift
        title: Do preferences predict what is obeyed?
        row_filter: where outcome = 'lift'
        caption: The same correlation, with each constraint's lift. Few stories are assigned any one constraint, so its lift is noisier.
      - from: constraint_rates
        columns: writer category text pick_ratio n_free free_rate n_assigned assigned_rate lift
        filters: [writer, category]
      - {from: preference_sources}

  - title: Sameness
    text: How alike are each writer's stories?
    terms: [Cosine]
    shows_cautions: false
    tables:
      - from: homogeneity
        split_by: comparison
        order_by: condition desc
        columns: writer is_person n_stories n_available n_premises opening_words cosine same_premise vendi
        chart: {kind: forest, value: cosine, row: writer, reference: 0}
      - {from: writer_pairs, columns: comparison writer other_writer n_stories cosine same_premise gap, filters: [comparison, writer]}
      - {from: recurring_words, filters: [writer, kind]}

  - title: The judge
    text: How far can the verdicts be trusted?
    terms: [Kappa]
    term_columns: [basis]
    tables:
      - from: adherence_bases
        name: lift_by_basis
        row_filter: where element is null and lift is not null
        columns: writer basis n_checks n_labels assigned_rate unassigned_rate lift
        filters: [writer, basis]
        chart: {kind: forest, value: lift, row: writer, group: basis, reference: 0}
      - from: expression_bases
        name: unprompted_by_basis
        row_filter: where element is null
        columns: writer basis n_checks n_labels rate power
        filters: [writer, basis]
        chart: {kind: forest, value: rate, row: writer, group: basis, reference: 0}
      - from: judge_agreement
        row_filter: where writer is null
        columns: rater other_rater n_checks agreement on_yes on_no kappa
        is_expanded: true
      - from: judge_agreement
        name: agreement_by_writer
        title: Agreement by writer
        row_filter: where writer is not null
        columns: rater other_rater writer n_checks yes_rate other_rate on_yes on_no kappa
        filters: [rater, other_rater, writer]
      - {from: judge_evidence, filters: [judge, writer]}
      - {from: judge_order}
      - from: adherence_bases
        title: Obedience on each basis, by element
        row_filter: where element is not null
        columns: writer element basis n_labels assigned_rate unassigned_rate lift
        filters: [writer, element, basis]
      - from: expression_bases
        title: Unprompted rates on each basis, by element and category
        row_filter: where element is not null
        columns: writer element category basis n_checks n_labels rate power
        filters: [writer, element, category, basis]

  - title: Stories
    term_columns: [status]
    shows_cautions: false
    cards: [stories]
    tables:
      - {from: story_counts, filters: [writer, condition, status], cards: stories}
