# The results of a writing study. docs/methods/writing.md explains them.
columns:
  writer: {type: model, heading: Writer, missing: All writers, description: The model or other author of the stories.}
  condition: {type: text, heading: Condition, description: "`free` or `assigned`. Imported stories are free."}
  element: {type: text, heading: Element, missing: All, description: The part of a story that the constraints concern.}
  category: {type: text, heading: Category, description: A group of constraints within an element; null for the whole element.}
  basis: {type: text, heading: Basis, description: "What the figure rests on: the judge, the labels, or both."}
  is_headline: {type: flag, heading: Headline, description: "True for the basis that the findings use: corrected if it can be, or else judge only."}
  n_stories: {type: integer, heading: Stories, description: The stories that the figure rests on.}
  n_checks: {type: integer, heading: Checks, description: Pairs of a story and a constraint that have a verdict.}
  n_labels: {type: integer, heading: Labels, description: The labelled checks that the figure uses.}
  rate:
    {type: number, heading: Rate, format: .1%, interval: &ci [ci_low, ci_high],
     description: The share of checks in which the story meets the constraint.}
  power: &power
    {type: number, heading: Weight on the judge, format: .2f,
     description: "The tuned weight of a corrected rate: 0 leaves the labels alone, and 1 relies fully on the judge."}
  assigned_power: {<<: *power, heading: "Weight on the judge, assigned"}
  unassigned_power: {<<: *power, heading: "Weight on the judge, not assigned"}
  assigned_rate:
    {type: number, heading: When assigned, format: .1%, interval: [assigned_low, assigned_high],
     description: How often a story meets a constraint that it was given.}
  unassigned_rate:
    {type: number, heading: When not, format: .1%, interval: [unassigned_low, unassigned_high],
     description: How often the same stories meet a constraint that they were not given.}
  lift: {type: number, heading: Lift in points, format: points, interval: *ci, description: The rate when assigned less the rate when not.}
  comparison: {type: text, heading: Comparison, description: The stories that were matched. Compare figures only within one.}
  embedder: {type: model, heading: Embedder, description: The model that turned the stories into vectors.}
  opening_words: {type: integer, heading: Words, description: How many of each story's first words were embedded.}
  n_premises: {type: integer, heading: Premises, description: The premises that these writers share.}
  cosine:
    {type: number, heading: Mean cosine, format: .3f, interval: *ci,
     description: "The cosine similarity of two stories, on different premises if there are several. 1 is identical."}
  same_premise:
    {type: number, heading: On one premise, format: .3f, interval: [same_premise_low, same_premise_high],
     description: The mean cosine of two stories on the same premise.}
  assigned_low: &low {type: number, heading: CI low, description: The lower end of the 95% interval of the figure before it.}
  assigned_high: &high {type: number, heading: CI high, description: The upper end of that interval.}
  unassigned_low: *low
  unassigned_high: *high
  same_premise_low: *low
  same_premise_high: *high
  vendi_low: *low
  vendi_high: *high
  gap_low: *low
  gap_high: *high
  agreement_low: *low
  agreement_high: *high
  on_yes_low: *low
  on_yes_high: *high
  on_no_low: *low
  on_no_high: *high

tables:
  expression_rates:
    title: What free stories do
    description: How often a story written without constraints meets one anyway, by element and category.
    columns: writer element category basis n_stories n_checks n_labels rate ci_low ci_high
  expression_bases:
    title: Unprompted rates on each basis
    description: The rates of free stories by the judge alone, by the labels alone, corrected, and under other rules of evidence.
    columns: writer element category basis is_headline n_stories n_checks n_labels rate ci_low ci_high power
  adherence:
    title: Obedience by element
    description: How often a story meets a constraint when it was assigned and when it was not, and the difference.
    columns: >-
      writer element basis n_stories n_checks n_labels assigned_rate assigned_low assigned_high
      unassigned_rate unassigned_low unassigned_high lift ci_low ci_high
  adherence_bases:
    title: Obedience on each basis
    description: The lift by the judge alone, by the labels alone, corrected, and under other rules of evidence.
    columns: >-
      writer element basis is_headline n_stories n_checks n_labels assigned_rate assigned_low assigned_high
      unassigned_rate unassigned_low unassigned_high lift ci_low ci_high assigned_power unassigned_power
  constraint_rates:
    title: Each constraint's picks and rates
    description: The figures behind the links, by the judge alone. One row rests on few checks, so read them together.
    columns: writer constraint_id element category text pick_ratio n_free free_rate n_assigned assigned_rate n_unassigned unassigned_rate lift
    own:
      constraint_id: {type: text, heading: Id, description: The constraint's id in the library.}
      text: {type: text, heading: Constraint, description: Its words.}
      pick_ratio: {type: number, heading: Picks over chance, format: .2f, description: The model's picks of it over the mean for its category.}
      n_free: {type: integer, heading: Free checks, description: Its checks in free stories.}
      n_assigned: {type: integer, heading: Assigned checks, description: Its checks in stories that were given it.}
      n_unassigned: {type: integer, heading: Other checks, description: Its checks in stories that were given others.}
      free_rate: {type: number, heading: Unprompted, format: .0%, description: How often free stories meet it.}
      assigned_rate: {format: .0%, interval: []}
      unassigned_rate: {format: .0%, interval: []}
      lift: {interval: []}
  preference_links:
    title: Preference links
    description: >-
      The rank correlation, within categories, between how often a constraint is picked and how
      often stories meet it. It uses the judge's verdicts uncorrected, and noise pulls it towards 0.
    columns: writer outcome predictor n correlation ci_low ci_high p_value q_value
    own:
      outcome: {type: text, heading: Outcome, description: "What is predicted: the `unprompted rate` or the `lift`."}
      predictor: {type: text, heading: Preferences, description: "The writer's own, the mean link of the other models', or the difference."}
      n: {type: integer, heading: Constraints, description: The constraints with this outcome.}
      correlation: {type: number, heading: Rank correlation, format: +z.2f, interval: *ci, description: "0 is no link, and 1 a perfect one."}
  preference_sources:
    title: Where the preferences come from
    description: Each model's valid runs in the selection study.
    columns: model n_runs conditions is_constrained
    own:
      n_runs: {type: integer, heading: Runs, description: Valid runs.}
      conditions: {type: text, heading: Conditions, description: The selection conditions of those runs.}
      is_constrained: {type: flag, heading: Constrained picks, description: True when decoding allowed only offered constraints.}
  homogeneity:
    title: How alike each writer's stories are
    description: The mean cosine between two of a writer's stories, at matched length, premise and count. Higher is more alike.
    columns: >-
      comparison embedder condition writer is_person n_stories n_available n_premises opening_words
      cosine ci_low ci_high same_premise same_premise_low same_premise_high vendi vendi_low vendi_high
    own:
      is_person: {type: flag, heading: People, description: True for stories imported as people's.}
      n_available: {type: integer, heading: Before matching, description: The writer's stories that have a vector.}
      vendi:
        {type: number, heading: Vendi score, format: .1f, interval: [vendi_low, vendi_high],
         description: The effective number of different stories among them. It grows with their count.}
  writer_pairs:
    title: Similarity between writers
    description: The mean cosine between a story by one writer and a story by another, and which of the two repeats itself more.
    columns: >-
      comparison embedder condition writer other_writer n_stories cosine ci_low ci_high
      same_premise same_premise_low same_premise_high gap gap_low gap_high
    own:
      other_writer: {type: model, heading: Other writer, description: The second of the pair.}
      gap:
        {type: number, heading: More alike by, format: +z.3f, interval: [gap_low, gap_high],
         description: "The mean cosine among the writer's own stories, less that among the other writer's."}
  recurring_words:
    title: Names and words that recur
    description: >-
      In free stories, leaving out the words of the premise. Names are ranked by their share of whole
      stories, and other words by how far their share of openings exceeds the other writers'. Being
      chosen as the highest, the shares flatter.
    columns: writer kind place word n_with n_stories share ci_low ci_high others_share
    own:
      kind: {type: text, heading: Kind, description: "`name`, going by capital letters, or `word`."}
      place: {type: integer, heading: Rank, description: Its rank for this writer and kind.}
      word: {type: text, heading: Word, description: The name or word.}
      n_with: {type: integer, heading: Stories with it, description: The stories that use it.}
      share: {type: number, heading: Share, format: .0%, interval: *ci, description: Their share of the writer's stories.}
      others_share: {type: number, heading: Other writers, format: .0%, description: Its share of all other writers' stories.}
  judge_agreement:
    title: Agreement
    description: How far two raters give the same verdict on the same checks. Labelled checks are weighted to stand for all.
    columns: >-
      kind rater other_rater writer n_stories n_checks yes_rate other_rate agreement agreement_low agreement_high
      on_yes on_yes_low on_yes_high on_no on_no_low on_no_high kappa ci_low ci_high
    own:
      kind: {type: text, heading: Between, description: "`two judges`, `judge and labels` or `two labellers`."}
      rater: {type: model, heading: Rater, description: "A judge, unless both are labellers."}
      other_rater: {type: model, heading: Other rater, description: Another judge or a labeller.}
      yes_rate: {type: number, heading: Says yes, format: .1%, description: The rater's share of yes.}
      other_rate: {type: number, heading: Other says yes, format: .1%, description: The other rater's share of yes.}
      agreement: {type: number, heading: Agree, format: .0%, interval: [agreement_low, agreement_high], description: The share of checks with the same verdict.}
      on_yes:
        {type: number, heading: On other's yes, format: .0%, interval: [on_yes_low, on_yes_high],
         description: "Agreement where the other says yes: against labels, the judge's sensitivity."}
      on_no:
        {type: number, heading: On other's no, format: .0%, interval: [on_no_low, on_no_high],
         description: "Agreement where the other says no: against labels, the judge's specificity."}
      kappa: {type: number, heading: Kappa, format: z.2f, interval: *ci, description: "Agreement beyond chance: 0 is none, and 1 is perfect."}
  judge_evidence:
    title: The judges' evidence
    description: What became of each judge's checks, and how many of its quotations are really in the story.
    columns: judge writer n_checks n_pending n_unread n_yes n_unsupported unsupported_share n_echoes is_self_judged is_constrained
    query: |
      select judge, writer, count(holds) as n_checks, countif(status = 'pending') as n_pending,
        countif(holds is null and status != 'pending') as n_unread,
        countif(holds is true or status = 'unsupported') as n_yes,
        countif(status = 'unsupported') as n_unsupported, n_unsupported / nullif(n_yes, 0) as unsupported_share,
        count(*) filter (said_yes and is_echo) as n_echoes,
        bool_or(is_self_judged) is true as is_self_judged, bool_or(is_constrained) is true as is_constrained
      from checks where study = $study group by judge, writer order by judge, writer
    own:
      judge: {type: model, heading: Judge, description: The model that checked the stories.}
      n_pending: {type: integer, heading: Not asked, description: Checks with no answer yet.}
      n_unread: {type: integer, heading: Not valid, description: Checks left out because the judge's answer was not valid.}
      n_yes: {type: integer, heading: Said yes, description: Checks to which the judge said yes.}
      n_unsupported: {type: integer, heading: Unsupported, description: Those whose quotation is not in the story. They count as no.}
      unsupported_share: {type: number, heading: Share of yes, format: .1%, description: The unsupported share of the judge's yes verdicts.}
      n_echoes: {type: integer, heading: Echoes, description: Yes verdicts whose evidence only repeats the constraint's words.}
      is_self_judged: {type: flag, heading: Own stories, description: True when the judge is the writer's own model.}
      is_constrained: {type: flag, heading: Made to quote, description: True when decoding allowed only the story's words as evidence.}
  judge_order:
    title: The judges and the order of the list
    description: The lists are shuffled, so a fair judge says yes as often in first place as in any other.
    columns: judge n_first first_rate later_rate is_swayed
    query: |
      select judge, count(said_yes) filter (number = 1) as n_first,
        avg(said_yes::int) filter (number = 1) as first_rate, avg(said_yes::int) filter (number > 1) as later_rate,
        (abs(first_rate - later_rate) > 0.1 + 1.5 / sqrt(n_first)) is true as is_swayed
      from checks where study = $study group by judge having n_first > 0 order by judge
    own:
      judge: {type: model, heading: Judge, description: The model that checked the stories.}
      n_first: {type: integer, heading: Lists, description: Lists whose first check has a verdict.}
      first_rate: {type: number, heading: Yes in first place, format: .0%, description: How often it said yes to the first constraint listed.}
      later_rate: {type: number, heading: Yes in other places, format: .0%, description: How often it said yes to the others.}
      is_swayed: {type: flag, heading: Swayed, description: True when the two differ by over 10 points and a margin for chance.}
  story_counts:
    title: Stories by writer and status
    description: Only valid stories are checked and compared. No story is drawn again.
    columns: writer condition status n_stories median_words n_short is_imported is_person
    query: |
      select writer, condition, status, count(*) as n_stories, median(words) as median_words,
        countif(status = 'valid' and opening is null) as n_short, is_imported, is_person
      from stories where study = $study group by writer, condition, status, is_imported, is_person
      order by writer, condition desc, status != 'valid', status
    own:
      n_stories: {description: The stories with this status.}
      median_words: {type: number, heading: Median words, format: ",.0f", description: Their median length.}
      n_short: {type: integer, heading: Too short to compare, description: Valid stories with fewer words than the openings that are embedded.}
      is_imported: {type: flag, heading: Imported, description: True for stories written elsewhere.}
      is_person: {type: flag, heading: People, description: True for stories imported as people's.}

terms:
  Constraint: >-
    One sentence that asks something of a story, such as a kind of event or setting. Constraints are
    grouped into categories, and categories into elements.
  free: A story written with no constraint.
  assigned: A story whose writer was given one constraint from each element, drawn at random.
  Check: A judge, itself a model, says whether one story meets one constraint, and quotes its evidence.
  Lift: >-
    How much more often a constraint is met when it is assigned than when it is not, in percentage
    points. Stories meet some constraints anyway, which is no sign of obedience.
  Preferences: How often a model picks each constraint when it is asked which it would use, in a separate selection study.
  Cosine: How alike an embedding model finds two texts, from about 0 for unrelated ones to 1 for identical ones.
  Kappa: "Agreement beyond what chance gives: 0 is none, and 1 is perfect."
  judge only: The judges' verdicts as they are, averaged if there are several. The interval leaves out their mistakes.
  labels only: The checks that were drawn at random and labelled without sight of the judge's verdict.
  corrected: The judge's rate, corrected by how it differs from the labels (prediction-powered inference).
  unsupported as yes: The judge only, but a yes counts even when its quotation is not in the story.
  echoes as no: The judge only, but a yes does not count when its evidence only repeats the constraint.
  without self-judging: The judge only, leaving out any judge's checks of its own model's stories.
  unfinished: The provider gave no known finish reason, so the story may not be whole.
  wrong_numbers: The judge did not answer each numbered constraint exactly once.
  too_short: The story has fewer words than the opening that is embedded.
