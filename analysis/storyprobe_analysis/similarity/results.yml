# The results of a similarity study. docs/methods/similarity.md explains them.
columns:
  model: {type: model, heading: Model, description: "The model's name; for a vote, the voters' names joined by +."}
  method: {type: text, heading: Method, description: How the model was asked.}
  method_a: {type: text, heading: Method, description: The first system's method.}
  method_b: {type: text, heading: Other method, description: The second system's method.}
  p_holm: {type: number, heading: p (Holm), format: p, description: The p-value adjusted for all the pairs compared.}
  n: {type: integer, heading: Triples, description: The labelled triples that were asked.}
  n_correct: {type: integer, heading: Right, description: Those whose verdict is the label.}
  n_review_failed: {type: integer, heading: Reviews failed, description: Triples that keep their first verdict because the review failed.}
  triples: {type: integer, heading: Triples, description: "Triples, with or without a label."}
  accuracy:
    {type: number, heading: Accuracy, format: .1%, interval: &ci [ci_low, ci_high], missing: unknown,
     description: The share of triples judged rightly. A failed answer counts as wrong.}
  first_accuracy: {type: number, heading: Before review, format: .1%, description: The accuracy of the first verdicts.}
  helpful: {type: integer, heading: Corrected, description: Wrong verdicts that became right.}
  harmful: {type: integer, heading: Made wrong, description: Right verdicts that became wrong.}
  gain: {type: number, heading: Gain in points, format: points, interval: *ci, description: The change in accuracy.}
  min_margin: {type: number, heading: Least overall margin, format: g, description: A verdict whose weighted margin is smaller is weak.}
  min_aspect_margin: {type: number, heading: Least aspect margin, format: g, description: A verdict with no aspect's margin this large is weak.}
  cost_per_triple: {type: number, heading: Cost per triple, format: dollars, missing: unknown, description: "The cost of the method's calls over its triples, in US dollars."}

tables:
  judge_accuracy:
    title: Accuracy
    description: The share of labelled triples that each system got right, with Wilson intervals. A failed answer counts as wrong.
    columns: model method n n_correct n_failed n_review_failed n_review_pending n_pending n_missing_text n_unlabelled is_baseline accuracy ci_low ci_high n_answered answered_accuracy answered_ci_low answered_ci_high
    own:
      n_answered: {type: integer, heading: Answered, description: Triples with a usable verdict.}
      answered_accuracy:
        {type: number, heading: Of those answered, format: .1%, interval: [answered_ci_low, answered_ci_high],
         description: "The accuracy with failures left out, which flatters a system that fails on hard triples."}
      answered_ci_low: {type: number, heading: CI low, format: .1%, description: The lower end of its 95% interval.}
      answered_ci_high: {type: number, heading: CI high, format: .1%, description: The upper end of its 95% interval.}
      n_failed: {type: integer, heading: Failed, description: Triples without a usable verdict.}
      n_review_pending: {type: integer, heading: Reviews pending, description: Triples that keep their first verdict until the review is in.}
      n_pending: {type: integer, heading: Not asked, description: Labelled triples left out because they have not been asked yet.}
      n_missing_text: {type: integer, heading: No text, description: Labelled triples left out because a story is missing.}
      n_unlabelled: {type: integer, heading: No label, description: Triples left out because they have no label.}
      is_baseline: {type: flag, heading: Baseline, description: True for an embedding model.}
  judge_statuses:
    title: Verdicts by system
    description: Counts of verdicts, with or without labels.
    columns: model method status triples chose_a chose_b
    own:
      chose_a: {type: integer, heading: Chose A, description: Verdicts for story A.}
      chose_b: {type: integer, heading: Chose B, description: Verdicts for story B.}
  judge_subsets:
    title: Weak and strong triples
    description: Accuracy where the first answer was weak and where it was strong, before and after any review.
    columns: model method subset n n_correct first_accuracy accuracy ci_low ci_high
    own:
      subset: {type: text, heading: Subset, description: "`weak`, `strong`, or `no_signal` where there were no scores to judge by."}
  judge_flips:
    title: What the reviews changed
    description: Wrong verdicts that review put right, right ones that it overturned, and the change in accuracy.
    columns: model method n n_reviewed helpful harmful gain ci_low ci_high p_value
    own:
      n_reviewed: {type: integer, heading: Reviewed, description: Triples with a valid review.}
  judge_comparisons:
    title: Paired comparisons
    description: Every two systems on the triples that both were asked, by the exact McNemar test and a paired bootstrap.
    columns: model_a method_a model_b method_b n only_a only_b difference ci_low ci_high p_value p_holm
    own:
      only_a: {type: integer, heading: Only first right, description: Triples that only the first system got right.}
      only_b: {type: integer, heading: Only other right, description: Triples that only the second got right.}
      difference: {type: number, heading: Difference in points, format: points, interval: *ci, description: The first system's accuracy less the second's.}
  aspect_votes:
    title: Had the aspects decided
    description: Accuracy if the aspect scores, and not the model's own verdict, had settled each triple. A tie leaves the verdict.
    columns: model method vote n n_correct helpful harmful accuracy ci_low ci_high gain p_value
    own:
      vote: {type: text, heading: Rule, description: "`hard` is the majority of the aspects, and `soft` their weighted margin."}
      gain: {interval: []}
  position_bias:
    title: Position bias
    description: Each triple asked in both orders. A model that ignores order chooses the story shown first half of the time.
    columns: model method n n_excluded consistent always_first always_second first_share ci_low ci_high p_value
    own:
      n: {heading: Pairs, description: Distinct triples with a verdict in both orders.}
      n_excluded: {type: integer, heading: Left out, description: Those without a verdict in both.}
      consistent: {type: integer, heading: Consistent, description: The same story won in both orders.}
      always_first: {type: integer, heading: Always first, description: The story shown first won in both.}
      always_second: {type: integer, heading: Always second, description: The story shown second won in both.}
      first_share: {type: number, heading: Chose the first, format: .1%, interval: *ci, missing: unknown, description: The share of verdicts for the story shown first.}
  judge_costs:
    title: Costs by system
    description: The cost of all the calls that a method rests on, its reviewer's included. A call that two methods share counts for each.
    columns: model method triples calls calls_unpriced cost_usd cost_per_triple calls_per_triple
    own:
      calls_per_triple: {type: number, heading: Calls per triple, format: .2f, description: Its calls over its triples.}
  gate_tuning:
    title: The gate's gain over the first verdict, in points
    description: The study's gate, and the best of 2,000 random ones. Expect the cross-validated gain on new triples.
    columns: >-
      model method n n_review_failed first_accuracy current_gain in_sample_gain cv_gain cv_ci_low cv_ci_high
      weak_share theme_weight course_weight outcomes_weight min_margin min_aspect_margin none_limit weights
    own:
      method: &scoring {description: The scoring method whose answers meet the gate.}
      weights: {type: text, heading: Weights, description: "The best gate's weight for every aspect, as JSON."}
      current_gain: {type: number, heading: This gate, format: points, description: The gain in accuracy under the study's gate.}
      in_sample_gain: {type: number, heading: "Tuned, in-sample", format: points, description: The best gate's gain on the triples that chose it.}
      cv_gain:
        {type: number, heading: "Tuned, cross-validated", format: points, interval: [cv_ci_low, cv_ci_high],
         description: The gain of tuning on triples that were held out of it.}
      cv_ci_low: {type: number, heading: CI low, format: points, description: The lower end of its 95% interval.}
      cv_ci_high: {type: number, heading: CI high, format: points, description: The upper end of its 95% interval.}
      weak_share: {type: number, heading: Reviewed, format: .0%, description: The share of triples that the best gate reviews.}
      theme_weight: {type: number, heading: Theme weight, format: g, description: The best gate's weight for abstract theme.}
      course_weight: {type: number, heading: Course weight, format: g, description: Its weight for course of action.}
      outcomes_weight: {type: number, heading: Outcomes weight, format: g, description: Its weight for outcomes.}
      none_limit: {type: number, heading: None limit, format: g, description: Aspects favouring neither story that make a verdict weak; null when off.}
  gate_grid:
    title: Accuracy by the gate's thresholds
    description: Accuracy if verdicts under either margin went to review.
    columns: model method min_margin min_aspect_margin n n_weak accuracy is_current
    own:
      method: *scoring
      n_weak: {type: integer, heading: Weak, description: The triples that this gate would review.}
      accuracy: {interval: []}
      is_current: {type: flag, heading: This study's, description: True for the study's own thresholds.}
  judge_changes:
    is_standalone: true
    title: What changed
    description: Each system's accuracy in two studies. A failed answer counts as wrong.
    columns: >-
      model_a method_a model_b method_b scope n_a accuracy_a ci_low_a ci_high_a n_b accuracy_b
      ci_low_b ci_high_b change ci_low ci_high p_value p_holm
    own:
      scope: {type: text, heading: Triples, description: "`common` to both sides, `separate`, or `all`."}
      n_a: {type: integer, heading: Triples, description: The first side's labelled triples.}
      n_b: {type: integer, heading: Triples, description: The second side's labelled triples.}
      accuracy_a: {type: number, heading: First, format: .1%, interval: [ci_low_a, ci_high_a], description: The first side's accuracy.}
      accuracy_b: {type: number, heading: Second, format: .1%, interval: [ci_low_b, ci_high_b], description: The second side's accuracy.}
      ci_low_a: &low {type: number, heading: CI low, format: .1%, description: The lower end of its 95% interval.}
      ci_high_a: &high {type: number, heading: CI high, format: .1%, description: The upper end of its 95% interval.}
      ci_low_b: *low
      ci_high_b: *high
      change: {type: number, heading: Change in points, format: points, interval: *ci, description: The second accuracy less the first.}

terms:
  Triple: An anchor story and two others, A and B. The task is to say which is closer to the anchor; the label is the data set's answer.
  System: One model asked by one method.
  Aspects: Ways in which stories can be alike. The built-in methods use abstract theme, course of action and outcomes.
  Margin: Story A's score for similarity to the anchor, less story B's.
  Gate: The rule that calls a first verdict weak, mainly when its margins are small, and so sends it to review.
  review_pending: The first verdict stands until its review is answered.
  review_failed: The review was not valid, so the first verdict stands.
  missing_text: The row lacks a story, and was never sent.
  tie: The two embeddings are equally near, which counts as a failure.
  basic_decomposition: The model describes each aspect of each story, then chooses.
  abstract: The model first extracts each story's aspects, then chooses from the extractions alone.
  no_monologue: The model gives its verdict and nothing else.
  verbose_scoring: The model describes and scores each aspect, says which mattered and why, then chooses.
  no_why: As verbose_scoring, without the reasons.
  no_contribution: As verbose_scoring, without saying which aspects mattered.
  reordered: As verbose_scoring, with the verdict before the explanations.
  answer_review: A second call reviews every verbose_scoring answer, and may overturn it.
  weak_gating: Only the verbose_scoring answers that the gate finds weak are reviewed.
  majority_vote: Several answers to the same triple vote.
  reviewed_vote: A vote, reviewed when its ballots agree too little.
  imported: Predictions made elsewhere, by a method and at a cost that this study does not know.
  embedding: "A baseline with no prompt: the story whose embedding is nearer to the anchor's wins."
