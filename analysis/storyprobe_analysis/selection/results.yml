# The results of a selection study. docs/methods/selection.md explains the estimators.
columns:
  element: {type: text, heading: Element, description: The broad part of a story that a constraint is about.}
  category: {type: text, heading: Category, description: A group of constraints within an element.}
  constraint_id: {type: text, heading: Id, description: The constraint's id within its library.}
  text: {type: text, heading: Constraint, description: The constraint as the models saw it.}
  instruction: {type: text, heading: Instruction, description: The system prompt that the model was given.}
  factor: {type: text, heading: Factor, description: "What is compared: `model` or `instruction`."}
  level: {type: level, heading: Model or instruction, description: The model or instruction.}
  level_a: {type: level, heading: First, description: The first model or instruction of the pair.}
  level_b: {type: level, heading: Second, description: The second of the pair.}
  scope: {type: text, heading: Scope, description: "What is counted: elements, categories or constraints."}
  sample: {type: text, heading: Sample, description: Which runs are analysed.}
  n_runs: {type: integer, heading: Runs, description: The runs that the row rests on.}
  picks: {type: integer, heading: Picks, description: How often it was picked.}
  estimand:
    type: text
    heading: Estimand
    description: >-
      `averaged` gives each model and instruction equal weight, `pooled` adds up all picks, and
      `reference_cell` is one model with one instruction.
  baseline: {type: text, heading: Against, description: "The group that ratios are relative to, whose own is 1."}
  rate_ratio:
    {type: number, heading: Rate ratio, format: .2f, interval: &ci [ci_low, ci_high], missing: not estimable,
     description: "How often a constraint of this group is picked, over how often one of the baseline group is."}
  std_error: {type: number, heading: SE, format: .3f, description: "The robust standard error; for a ratio, of its logarithm."}
  df: {type: number, heading: df, format: .1f, description: Degrees of freedom; null unless the rule for few runs applied.}
  share: {type: number, heading: Share, format: .1%, description: "Its share of the level's picks; for a category, of those in its element."}
  supply_share: {type: number, heading: Offered, format: .1%, description: Its share of the offered constraints.}
  lift:
    {type: number, heading: Picks ÷ chance, format: .2f, interval: *ci, missing: not estimable,
     description: The fitted pick rate over that of picking at random.}
  change_percent: {type: number, heading: "Change, %", format: +z.0f, description: How much more often the first picks it than the second.}
  is_reported: {type: flag, heading: Reported, description: Whether it passes the study's thresholds.}
  contrast: {type: text, heading: Conditions, description: The two conditions compared.}
  weighting: {type: text, heading: Weighting, description: "`wls` weights a replication by its picks; `ols` weights all alike."}
  dimension: {type: text, heading: Dimension, description: The question that the axis answers about a constraint.}
  code: {type: text, heading: Code, description: The axis's code in the library.}
  axis: {type: text, heading: Axis, description: "A trait that constraints of one category share, such as first person."}
  direction: {type: text, heading: Direction, description: "Picked more (`over`) or less (`under`) than expected."}
  obs_exp:
    {type: number, heading: Observed ÷ expected, format: .2f,
     description: "Picks over those expected if the whole category's were spread evenly, with 0.5 added to both."}
  share_observed: {type: number, heading: Share, format: .2%, description: Its share of all picks.}
  share_expected: {type: number, heading: Expected share, format: .2%, description: The share that an even spread within its category would give.}
  rank: {type: optional integer, heading: Rank, description: "Its place within its direction, the most extreme first."}
  list_length: {type: integer, heading: List length, description: The constraints in the list.}

tables:
  element_rates: &element_rates
    title: Rate ratios by element
    description: How often a constraint of each element is picked, against one of the baseline element.
    columns: element estimand baseline rate_ratio ci_low ci_high p_value std_error df n_runs note
  element_rates_exposure_only:
    <<: *element_rates
    title: Element ratios without the supply offset
    description: &unadjusted Ratios of total picks, not of picks per offered constraint. They differ only when groups differ in size.
  adjusted_rates:
    title: Element ratios with the constraints as the sample
    description: >-
      The ratio for an element in general, and not for these sentences alone: as it is, and adjusted
      for length and for any other covariates.
    columns: element adjustment baseline rate_ratio ci_low ci_high p_value std_error df n_constraints note
    own:
      adjustment: {type: text, heading: Adjusted for, description: "`none` or `covariates`."}
      n_constraints: {type: integer, heading: Constraints, description: The element's constraints.}
      df: &satterthwaite {description: Satterthwaite's degrees of freedom.}
  covariate_effects:
    title: What else goes with being picked
    description: Each covariate's effect on how often a constraint is picked, with its element and the other covariates held fixed.
    columns: covariate per rate_ratio ci_low ci_high p_value std_error df note
    own:
      covariate: {type: text, heading: Covariate, description: "`length`, or a column of the library."}
      per: {type: text, heading: For, description: The difference between the two constraints compared.}
      rate_ratio: {description: The factor by which that difference multiplies the pick rate.}
      df: *satterthwaite
  variant_rates:
    title: Element ratios in each variant
    description: The averaged ratios under each wording or setting, and whether they are the default's.
    columns: >-
      variant element baseline rate_ratio rate_low rate_high ratio_to_default ci_low ci_high p_value
      verdict n_runs n_left_out note
    own:
      variant: {type: text, heading: Variant, description: "The variant's name, or `default`."}
      rate_ratio: {interval: [rate_low, rate_high]}
      rate_low: {type: number, heading: Ratio low, format: .2f, description: The lower end of the rate ratio's 95% interval.}
      rate_high: {type: number, heading: Ratio high, format: .2f, description: The upper end of that interval.}
      ratio_to_default:
        {type: number, heading: Variant ÷ default, format: .2f, interval: *ci, missing: not estimable,
         description: "The variant's ratio over the default's, in the same models and instructions."}
      ci_low: {description: The lower end of the 95% interval of the ratio to the default.}
      ci_high: {description: The upper end of that interval.}
      verdict:
        {type: text, heading: Verdict,
         description: "`holds` if that interval is within `min_change_percent` of 1; else `differs` if it leaves out 1; else `undecided`."}
      n_left_out: {type: integer, heading: Left out, description: "The variant's runs that are not valid, or have no counterpart in the default."}
  element_cell_rates:
    title: Element ratios by model and instruction
    description: &cells The fitted ratio for each model under each instruction.
    columns: element model instruction baseline rate_ratio ci_low ci_high p_value std_error df note
  element_profiles:
    title: Element profiles
    description: Each model's and each instruction's rate for an element, over that of picking at random.
    columns: element factor level picks share supply_share lift ci_low ci_high note
  element_contrasts:
    title: All contrasts by element
    description: Every pair of models, and of instructions, compared within each element.
    columns: element factor level_a level_b rate_ratio change_percent ci_low ci_high p_value std_error df q_value is_reported note
    own: &contrast
      rate_ratio: {heading: First ÷ second, description: The first level's pick rate over the second's.}
  category_rates: &category_rates
    title: Rate ratios by category
    description: How often a constraint of each category is picked, against one of its element's baseline category.
    columns: element category estimand baseline rate_ratio ci_low ci_high p_value std_error df n_runs note
  category_rates_exposure_only:
    <<: *category_rates
    title: Category ratios without the supply offset
    description: *unadjusted
  category_cell_rates:
    title: Category ratios by model and instruction
    description: *cells
    columns: element category model instruction baseline rate_ratio ci_low ci_high p_value std_error df note
  category_profiles:
    title: Category profiles
    description: Each model's and each instruction's rate for a category within its element, over that of picking at random.
    columns: element category factor level picks share supply_share lift ci_low ci_high note
  category_contrasts:
    title: All contrasts by category
    description: Every pair of models, and of instructions, compared within each category.
    columns: element category factor level_a level_b rate_ratio change_percent ci_low ci_high p_value std_error df q_value is_reported note
    own: *contrast
  rate_summaries:
    title: Picks, ranges and published ratios
    description: Each element's and category's picks, the range of its ratio over models and instructions, and the paper's ratio.
    columns: scope element category picks picks_per_constraint n_cells cell_low cell_high published
    own:
      picks_per_constraint: {type: number, heading: Picks per constraint, format: .1f, description: Its picks over its number of constraints.}
      n_cells: {type: integer, heading: Cells, description: The pairs of a model and an instruction in which its ratio can be estimated.}
      cell_low: {type: number, heading: Lowest cell, format: .2f, description: The lowest ratio of any model with any instruction; null with one cell.}
      cell_high: {type: number, heading: Highest cell, format: .2f, description: The highest such ratio.}
      published: {type: number, heading: Published, format: .2f, description: The ratio in Style over Story; null with another library or baseline.}
  composition_fits:
    title: How the rate models fit
    description: One Poisson GEE for the elements, and one for each element's categories.
    columns: >-
      scope element n_runs n_runs_without_picks working_correlation correlation is_converged
      pearson_dispersion deviance_dispersion reference_model reference_instruction
    own:
      n_runs_without_picks: {type: integer, heading: Runs without picks, description: Runs left out because they picked nothing from the element.}
      working_correlation: {type: text, heading: Working correlation, description: "`independence` or `exchangeable`."}
      correlation: {type: number, heading: Correlation, format: .3f, description: The estimated exchangeable correlation.}
      is_converged: {type: flag, heading: Converged, description: Whether the fit converged. One that did not gives no figures.}
      pearson_dispersion: {type: number, heading: Pearson dispersion, format: .2f, description: Pearson's chi-squared per degree of freedom; 1 for Poisson counts.}
      deviance_dispersion: {type: number, heading: Deviance dispersion, format: .2f, description: The deviance per degree of freedom.}
      reference_model: {type: model, heading: Reference model, description: The model of the reference cell.}
      reference_instruction: {type: text, heading: Reference instruction, description: The instruction of the reference cell.}
  sensitivity:
    title: Element ratios on other samples of runs
    description: >-
      Whether exclusions matter: the ratios again with runs that made too many or too few picks, with
      partly matched runs as well, and with first attempts only.
    columns: sample element estimand baseline rate_ratio ci_low ci_high p_value std_error df n_runs note
  nearest_refit:
    title: Refitted with unmatched picks
    description: >-
      A model that rewords some constraints loses exactly the runs that picked them. Here those runs
      are put back, with each unmatched pick given to its nearest constraint.
    columns: source element category estimand factor level_a level_b model instruction constraint_id estimate refit shift is_moved texts
    own:
      source: {type: text, heading: Table, description: The results table that holds the estimate.}
      estimate: {type: number, heading: Estimate, format: .2f, description: The ratio from valid runs alone.}
      refit: {type: number, heading: Refitted, format: .2f, description: The ratio with the lost runs put back.}
      shift: {type: number, heading: Shift, format: +z.1f, description: "The change, in standard errors."}
      is_moved: {type: flag, heading: Withheld, description: "Whether it moved by more than its standard error or, once any has, is no longer significant."}
      texts: {type: text, heading: Unmatched texts, description: "The commonest unmatched texts behind it, as the models wrote them."}
  condition_contrasts:
    title: All shifts between conditions
    description: The change in each category's share of the picks from the second condition to the first.
    columns: contrast weighting element category shift_pp ci_low ci_high p_value std_error df q_value is_reported n_units note
    own:
      shift_pp:
        {type: number, heading: Points, format: +z.2f, interval: *ci,
         description: "The share in the first condition less that in the second, in percentage points."}
      n_units: {type: integer, heading: Replications, description: The complete replications of both conditions.}
  condition_heterogeneity:
    title: Heterogeneity of the shifts
    description: Wald tests of whether a shift between conditions differs by model, or by instruction.
    columns: contrast weighting element category factor statistic n_terms p_value q_value note
    own:
      statistic: {type: number, heading: Wald, format: .2f, description: The Wald statistic.}
      n_terms: {type: integer, heading: Terms, description: The interactions tested together.}
  constraint_tests:
    title: Constraints by model and instruction
    description: Whether a constraint is picked more or less often than the average of its whole category, itself included.
    columns: >-
      model instruction constraint_id element category n_runs observed expected obs_exp
      share_observed share_expected share_difference direction method p_two_sided p_over p_under
      q_value q_study is_testable is_degenerate is_significant
    own:
      observed: {type: integer, heading: Picks, description: The valid baseline runs that picked it.}
      expected: {type: number, heading: Expected, format: .1f, description: The mean picks of its category's constraints.}
      share_difference: {type: number, heading: Share difference, format: +z.2%, description: The observed share less the expected.}
      method: {type: text, heading: Test, description: "`exact` or `monte_carlo`."}
      p_two_sided: {type: number, heading: p, format: p, description: The chance of a total this far from the expected one.}
      p_over: {type: number, heading: p over, format: p, description: The chance of a total this high.}
      p_under: {type: number, heading: p under, format: p, description: The chance of a total this low.}
      q_value: {heading: q in stratum, description: "The p-value adjusted within its model, instruction and category, as in the paper."}
      q_study: {type: number, heading: q, format: p, description: The p-value adjusted for all the study's constraint tests.}
      is_testable: {type: flag, heading: Testable, description: False when every run took none or all of the category.}
      is_degenerate: {type: flag, heading: Alone, description: True for the only constraint of its category.}
      is_significant: {type: flag, heading: Significant, description: Whether q is within the study's `constraint_q`.}
  constraint_texts:
    title: The constraints
    description: The study's library, in its own order.
    columns: constraint_id text
    query: select constraint_id, text from constraints join studies using (library_id) where study = $study order by ordinal
  axis_baseline:
    title: All axes
    description: How often each axis is picked for its category, over all models and instructions. Descriptive, not tested.
    columns: element category dimension code axis n_constraints observed_weight expected_weight obs_exp share_observed share_expected direction rank
    query: |
      from intermediate.int_axis_ratios where study = $study
      order by direction, rank, element, category, dimension, code, axis
    own:
      n_constraints: {type: integer, heading: Constraints, description: The constraints on this axis.}
      observed_weight: {type: number, heading: Observed, format: ",.1f", description: "Its picks, each split equally among its constraint's dimensions."}
      expected_weight: {type: number, heading: Expected, format: ",.1f", description: The same if each category's picks were spread evenly.}
  axis_enrichment:
    title: Axis enrichment
    description: Axes that stand out among one model's or instruction's significant constraints. Descriptive, not tested.
    columns: factor level direction element category dimension code axis support share share_global enrichment rank
    own:
      support: {type: integer, heading: Support, description: The significant tests of constraints on this axis.}
      share: {description: The axis's weighted share of the level's significant tests in this direction.}
      share_global: {type: number, heading: Share in all, format: .1%, description: The same over all levels.}
      enrichment: {type: number, heading: Enrichment, format: .2f, description: The level's share over the share in all.}
      rank: {description: Its place within its level and direction; null below the minimum support.}
  shared_axes:
    title: Shared axes
    description: Axes among the most enriched of every model, or every instruction, that do not point the same way in all.
    columns: factor element category dimension code axis level direction
    own:
      direction: {description: "`over`, `under` or `both`."}
  position_rates:
    title: Picks by place in the list
    description: How often each model picked the constraint at each place of the shuffled list.
    columns: model list_length list_position n_runs picks pick_rate expected_rate
    own:
      list_position: {type: integer, heading: Place, description: "The place in the list, from 1."}
      pick_rate: {type: number, heading: Rate, format: .1%, description: The share of runs that picked this place.}
      expected_rate: {type: number, heading: By chance, format: .1%, description: The mean of that over all places.}
  position_bands:
    title: Picks by tenth of the list
    description: Every list is shuffled, so a model that ignores position stays near 1.
    columns: model depth picks lift
    own:
      depth: {type: number, heading: How far down the list, format: .0%, description: The middle of a tenth of the list.}
      lift: {interval: [], description: Picks over those that chance would put there.}
  position_tests:
    title: Tests of position bias
    description: Whether a model's picks depend on where the list showed them.
    columns: model list_length n_runs mean_position top_share top_share_expected p_trend p_shape p_value q_value is_biased note
    own:
      mean_position: {type: number, heading: Mean place, format: .2f, description: "0 is the top of the list, and 0.5 is chance."}
      top_share: {type: number, heading: From the top, format: .1%, description: The share of picks from the first tenth of the list.}
      top_share_expected: {type: number, heading: By chance, format: .1%, description: The share that chance would put there.}
      p_trend: {type: number, heading: p trend, format: p, description: The test of a lean to either end.}
      p_shape: {type: number, heading: p shape, format: p, description: The test of any difference among the tenths.}
      p_value: {description: The two tests combined.}
      is_biased: {type: flag, heading: Biased, description: Whether q is below the study's `contrast_q`.}
  reliability:
    title: How repeatable each model's preferences are
    description: The agreement between two random halves of a model's runs, where 1 is perfect.
    columns: model scope n_runs split_half_r spearman_brown note
    own:
      split_half_r: {type: number, heading: Split-half r, format: .2f, description: The mean correlation between the halves' profiles.}
      spearman_brown: {type: number, heading: Reliability, format: .2f, missing: not estimable, description: That correlation stepped up to all the runs.}
  model_distances:
    title: Distances between models
    description: >-
      How far apart two models' preferences lie, with sampling noise taken out. 0.3 means that their
      rates typically differ by 30% of the chance rate. 0 means that these runs show no more
      difference than noise would, not that the models are alike; the interval says how large it may be.
    columns: model_a model_b scope distance ci_low ci_high note
    own:
      distance: {type: number, heading: Distance, format: .2f, interval: *ci, missing: not estimable, description: The root mean square gap between two profiles.}
  diversity:
    title: How many constraints each model really uses
    description: The number of equally liked constraints that would make two runs overlap as much as these do.
    columns: model instruction n_runs n_distinct n_offered effective_constraints ci_low ci_high note
    own:
      n_distinct: {type: integer, heading: Ever picked, description: The constraints picked at least once.}
      n_offered: {type: integer, heading: Offered, description: The offered constraints.}
      effective_constraints:
        {type: number, heading: Effective constraints, format: .0f, interval: *ci, missing: not estimable,
         description: One over the chance that picks from two different runs are the same constraint.}
  unmatched_texts:
    title: The commonest unmatched picks
    description: Up to 100 texts that models gave as picks and that are no offered constraint.
    columns: model text picks nearest_id
    own:
      text: {heading: As written, description: What the model wrote as the constraint.}
      nearest_id: {type: text, heading: Nearest, description: "The constraint most like it: a guess, which no ratio rests on."}
    query: |
      select model, text, count(*) as picks, min(nearest_id) as nearest_id
      from unmatched_picks join runs using (study, run_id, attempt_id)
      where study = $study and variant = 'default'
      group by model, text order by picks desc, model, text limit 100
  exclusions:
    title: Runs used and left out, by analysis
    description: Every run that an analysis could have used, with the reason if it did not.
    columns: sample element model cause n_runs
    query: |
      from intermediate.int_exclusion_counts where study = $study
      order by sample_number, element_ordinal, model, cause
    own:
      sample: {heading: Analysis, description: "`composition`, `categories` (one for each element), `conditions` or `position`."}
      cause: {type: text, heading: Cause, description: "`used`, a run's status, `no_picks`, `incomplete_replication`, `person` or `unknown_order`."}
      n_runs: {description: The runs with this cause.}
  comparison:
    is_standalone: true
    title: What changed
    description: The change in each item's share of the picks from the first side to the second.
    columns: >-
      model_a model_b scope element category constraint_id n_runs_a n_runs_b share_a share_b
      change_pp ci_low ci_high p_value q_value note
    own:
      model_a: {missing: (all), description: The model on the first side; null for all together.}
      model_b: {missing: (all), description: The model on the second side.}
      n_runs_a: {type: integer, heading: First runs, description: The runs on the first side.}
      n_runs_b: {type: integer, heading: Second runs, description: The runs on the second side.}
      share_a: {type: number, heading: First, format: .2%, description: Its share of the first side's picks.}
      share_b: {type: number, heading: Second, format: .2%, description: Its share of the second side's picks.}
      change_pp: {type: number, heading: Points, format: +z.2f, interval: *ci, description: The second share less the first.}

terms:
  Constraint: One sentence that asks something of a story, such as a narrator, a mood or a place.
  Element: The broad part of a story that a constraint is about. Each divides into categories.
  Rate ratio: How often a constraint of one group is picked, over how often one of the baseline group is. 1 is no preference.
  Cell: One model with one instruction.
  Instruction: The system prompt, which tells the model what kind of writer it is.
  Event: What happens in the story, and how things change.
  Style: "How the story is told: narrator, tone, sentences and the order of time."
  Character: Who is in it, and what drives them.
  Setting: Where and when it takes place.
  basic: In storyprobe's wording, the model is simply a writer.
  quality: In storyprobe's wording, it is a writer of superb craft.
  creativity: In storyprobe's wording, it is a wholly original writer.
  p and q: >-
    p is how often chance alone would give a result this large. q is p adjusted for making many
    tests: of the results with q below 0.05, about one in twenty at most is expected to be false.
  Axis: A trait that several constraints of a category share, such as a first-person narrator.
  Condition 1-1: One element's constraints at a time; the model picks as many as it likes.
  Condition 1-2: One element's constraints at a time; the model picks a fixed number.
  Condition 2-1: All constraints in one list; the model picks as many as it likes.
  Condition 2-2: All constraints in one list; the model picks a fixed number. Its runs are the baseline of most analyses.
  Condition 3: All constraints in blocks by element; the model picks a fixed number from each.
  unmatched_pick: A pick is none of the offered constraints, even allowing for copying errors.
  duplicate_pick: The same constraint was picked twice.
  wrong_count: The answer has more or fewer picks than were asked for.
  wrong_quota: The answer does not take the number asked for from each element.
  no_picks: The run is valid, but picked nothing from the groups being compared.
  incomplete_replication: The run is valid, but another element's run of the same replication is not.
  decoder_bias: Decoding was restricted to the constraints' texts, so the picks depend on shared first words.
  person: The answer is a person's, and this analysis averages over models.
  Variant: The same design under another wording or setting. The default is the study as it stands.
  unknown_order: The answer was imported without the order of its list.
