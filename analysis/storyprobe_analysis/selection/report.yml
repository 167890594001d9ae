# A selection study's report. docs/development/architecture.md describes the keys.
question: What do the models choose to write with?
references:
  - >-
    Jung, Choi, Chae and Jung (2026). Style over Story: Measuring LLM Narrative Preferences via
    Structured Selection. arXiv:2510.02025.

terms: [Constraint, Element, Instruction, Cell, Rate ratio, 95% CI, p and q]
term_columns: [element]

key_figure:
  - from: element_rates
    join: rate_summaries
    row_filter: where estimand = 'averaged' and scope = 'element'
    caption: >-
      How often a constraint of each element is picked, against one of the baseline element, with 95%
      intervals. Where there are several models or instructions, a pale band spans them.
    citation: the paper's Table 2
    columns: element baseline rate_ratio p_value cell_low cell_high published n_runs note
    chart: &ratios {kind: forest, value: rate_ratio, row: element, reference: 1, band_low: cell_low, band_high: cell_high, comparison: published}

sections:
  - title: Elements
    text: The figure at the top, by other ways of counting.
    tables:
      - from: nearest_refit
        name: withheld
        title: The estimates that are withheld
        row_filter: where is_moved
        order_by: abs(shift) desc
        columns: element category estimand level_a level_b model instruction constraint_id estimate refit shift
        is_expanded: true
      - from: adjusted_rates
        row_filter: where element != baseline
        caption: >-
          The ratio for each element in general, with 95% intervals that allow for the choice of
          sentences: with no adjustment, and adjusted for the covariates below.
        columns: element adjustment baseline rate_ratio p_value n_constraints note
        chart: {kind: forest, value: rate_ratio, row: element, group: adjustment, reference: 1}
      - {from: covariate_effects, columns: covariate per rate_ratio p_value note, is_expanded: true}
      - from: sensitivity
        row_filter: where estimand = 'averaged' and element != baseline
        columns: sample element baseline rate_ratio n_runs note
      - &estimands
        from: element_rates
        name: element_estimands
        title: "Element ratios: averaged, pooled and in the reference cell"
        citation: the paper's Appendix F
        columns: element estimand baseline rate_ratio p_value n_runs note
        filters: [element, estimand]
      - {<<: *estimands, from: element_rates_exposure_only, name: element_rates_exposure_only, title: Element ratios without the supply offset}
      - {from: element_cell_rates, columns: element model instruction rate_ratio p_value note, filters: [element, model, instruction], cards: reasons}
      - {from: composition_fits, citation: the paper's Appendix E.4}

  - title: Variants
    text: Does the result survive another wording or setting? No other section uses the variants' runs.
    terms: [Variant]
    tables:
      - from: variant_rates
        row_filter: where element != baseline
        caption: >-
          Each variant's ratios, with 95% intervals. One holds when the whole interval of its ratio to
          the default is within {analysis[min_change_percent]:g}% of 1.
        columns: element variant baseline rate_ratio ratio_to_default verdict n_runs n_left_out note
        is_expanded: true
        chart: {kind: forest, value: rate_ratio, row: element, group: variant, reference: 1}

  - title: Categories
    tables:
      - from: category_rates
        join: rate_summaries
        row_filter: where estimand = 'averaged'
        caption: >-
          How often a constraint of each category is picked, against one of its element's baseline
          category, which stands at 1. Lines are 95% intervals, and a pale band spans the models and instructions.
        citation: the paper's Appendix G
        columns: element category baseline rate_ratio p_value picks cell_low cell_high published n_runs note
        cards: reasons
        chart: {<<: *ratios, row: element category}
      - from: category_rates
        name: large_category_rates
        title: The largest category ratios
        row_filter: where estimand = 'averaged' and p_value < 0.05 and abs(rate_ratio - 1) >= 0.5
        caption: Categories at least 50% from their baseline, with p < 0.05.
        citation: the paper's Table 5
        columns: element category baseline rate_ratio p_value
        cards: reasons
      - &category_estimands
        from: category_rates
        name: category_estimands
        title: "Category ratios: averaged, pooled and in the reference cell"
        citation: the paper's Appendix G
        columns: element category estimand baseline rate_ratio p_value n_runs note
        filters: [element, estimand]
      - {<<: *category_estimands, from: category_rates_exposure_only, name: category_rates_exposure_only, title: Category ratios without the supply offset}
      - {from: category_cell_rates, columns: element category model instruction rate_ratio p_value note, filters: [category, model, instruction], cards: reasons}

  - title: Models
    tables:
      - &element_profiles
        from: element_profiles
        name: model_elements
        title: Each model's rate by element
        row_filter: &models where factor = 'model' qualify count(distinct level) over () > 1
        caption: How often a constraint is picked, over picking at random, with 95% intervals. 1 is chance.
        columns: element level picks share lift note
        chart: &lifts {kind: forest, value: lift, row: element, group: level, reference: 1}
      - &category_profiles
        from: category_profiles
        name: model_categories
        title: Each model's rate by category
        row_filter: *models
        caption: >-
          How often a constraint is picked, over picking at random within its element. Orange is
          above chance and purple below; a dash is not estimable.
        columns: element category level picks share lift note
        filters: [element, category, level]
        chart: {kind: heatmap, value: lift, row: element category, column: level, reference: 1}
      - from: element_contrasts
        name: largest_model_element_contrasts
        title: The largest differences between models, by element
        row_filter: where factor = 'model' and is_reported qualify row_number() over (partition by element order by abs(ln(rate_ratio)) desc, _row) <= 3
        caption: "Each element's three largest, among pairs with q < {analysis[contrast_q]:g} and a gap of at least {analysis[min_change_percent]:g}%."
        citation: the paper's Table 3
        columns: &by_element element level_a level_b rate_ratio change_percent q_value
      - from: category_contrasts
        name: largest_model_category_contrasts
        title: The largest differences between models, by category
        row_filter: where factor = 'model' and is_reported qualify row_number() over (partition by element, category order by abs(ln(rate_ratio)) desc, _row) = 1
        caption: "Each category's largest, among pairs with q < {analysis[contrast_q]:g} and a gap of at least {analysis[min_change_percent]:g}%."
        citation: the paper's Table 6
        columns: &by_category element category level_a level_b rate_ratio change_percent q_value
      - &element_pairs
        from: element_contrasts
        name: model_element_contrasts
        title: Every pair of models, by element
        row_filter: where factor = 'model'
        caption: Each pair's ratio of pick rates, with its test.
        columns: element level_a level_b rate_ratio change_percent q_value is_reported note
        filters: [element, category, level_a, level_b, is_reported]
      - &category_pairs
        <<: *element_pairs
        from: category_contrasts
        name: model_category_contrasts
        title: Every pair of models, by category
        columns: element category level_a level_b rate_ratio change_percent q_value is_reported note
      - from: model_distances
        row_filter: where scope = 'constraint'
        columns: model_a model_b distance note
        chart: {kind: heatmap, value: distance, row: model_a, column: model_b}
      - {from: reliability}
      - {from: diversity}

  - title: Instructions
    term_columns: [level]
    tables:
      - <<: *element_profiles
        name: instruction_element_shifts
        title: Each instruction's rate by element
        row_filter: &instructions where factor = 'instruction' qualify count(distinct level) over () > 1
      - {<<: *category_profiles, name: instruction_category_shifts, title: Each instruction's rate by category, row_filter: *instructions}
      - from: element_contrasts
        name: largest_instruction_element_contrasts
        title: The differences between instructions, by element
        row_filter: where factor = 'instruction' and is_reported
        caption: "Pairs with q < {analysis[contrast_q]:g} and a gap of at least {analysis[min_change_percent]:g}%."
        citation: the paper's Table 4
        columns: *by_element
      - from: category_contrasts
        name: largest_instruction_category_contrasts
        title: The largest differences between instructions, by category
        row_filter: where factor = 'instruction' and q_value < 0.001 and abs(change_percent) >= 50
        caption: Pairs with q < 0.001 and a change of at least 50%.
        citation: the paper's Table 7
        columns: *by_category
      - {<<: *element_pairs, name: instruction_element_contrasts, title: "Every pair of instructions, by element", row_filter: where factor = 'instruction'}
      - {<<: *category_pairs, name: instruction_category_contrasts, title: "Every pair of instructions, by category", row_filter: where factor = 'instruction'}

  - title: Conditions
    text: Does the way of asking change what is picked?
    terms: [Condition 1-1, Condition 1-2, Condition 2-1, Condition 2-2, Condition 3]
    tables:
      - from: condition_contrasts
        name: conditions
        title: The largest shifts between conditions
        row_filter: where weighting = 'wls' qualify shift_pp in (min(shift_pp) over (partition by contrast), max(shift_pp) over (partition by contrast))
        caption: The category whose share of the picks is most above, and most below, its share in the second condition.
        citation: the paper's Table 1
        columns: contrast element category shift_pp q_value
        is_expanded: true
      - {from: condition_contrasts, columns: contrast weighting element category shift_pp q_value n_units note, filters: [contrast, weighting, element]}
      - {from: condition_heterogeneity, citation: the paper's Appendix E.1, filters: [contrast, weighting, element, factor]}

  - title: Axes
    terms: [Axis]
    tables:
      - from: axis_baseline
        name: axes
        title: The axes picked most and least
        row_filter: where rank <= 15
        order_by: obs_exp desc
        citation: the paper's Table 8 and Appendix H
        columns: &axes element category dimension axis observed_weight expected_weight obs_exp direction rank
        cards: reasons
        chart: {kind: forest, value: obs_exp, row: category axis, reference: 1}
      - {from: axis_baseline, columns: *axes, filters: [element, category]}
      - &shared
        from: shared_axes
        name: instruction_shared_axes
        title: Axes that all instructions share
        row_filter: where factor = 'instruction'
        citation: the paper's Table 9
        columns: element category dimension axis level direction
        filters: [level]
      - &enriched
        from: axis_enrichment
        name: instruction_axis_enrichment
        title: The five most enriched axes of each instruction
        row_filter: where factor = 'instruction' and rank <= 5
        citation: the paper's Appendix I
        columns: level direction element category dimension axis support share share_global enrichment
        filters: [level, direction]
      - {<<: *shared, name: model_shared_axes, title: Axes that all models share, row_filter: where factor = 'model', citation: the paper's Appendix J.1}
      - {<<: *enriched, name: axis_enrichment, title: The five most enriched axes of each model, row_filter: where factor = 'model' and rank <= 5, citation: the paper's Appendices J.2 and J.3}

  - title: Position bias
    tables:
      - from: position_bands
        name: position_bias
        chart: {kind: scatter, value: lift, x: depth, group: model, reference: 1, has_line: true}
      - {from: position_tests, columns: model list_length n_runs top_share top_share_expected mean_position q_value is_biased note}

  - title: Constraints
    cards: [reasons, compatibility]
    tables:
      - from: constraint_tests
        join: constraint_texts
        order_by: observed desc
        citation: the paper's Appendix E.5
        columns: text constraint_id category model instruction observed expected obs_exp q_study q_value is_significant
        filters: [model, instruction, category, is_significant]
        cards: reasons

  - title: Data quality
    term_columns: [cause]
    tables:
      - {from: exclusions, filters: [sample, model, cause]}
      - {from: unmatched_texts, order_by: picks desc, filters: [model]}
      - {from: nearest_refit, row_filter: where estimand = 'averaged', columns: element category estimate refit shift is_moved}
