# What every task's results share. A task's own results.yml adds to each of the three keys.
# A table with a `query` is filled by it. One with `is_standalone` is made by a command of its own, and not by the task's `compute_tables`.
columns:
  study: {type: text, heading: Study, description: The study's name.}
  is_synthetic: {type: flag, heading: Simulated, description: True when a simulated model answered.}
  model: {type: model, heading: Model, description: The model's name in the study file.}
  model_a: {type: model, heading: Model, description: The first model of the pair.}
  model_b: {type: model, heading: Other model, description: The second model of the pair.}
  ci_low: {type: number, heading: CI low, format: .2f, description: The lower end of the 95% confidence interval.}
  ci_high: {type: number, heading: CI high, format: .2f, description: The upper end of the 95% confidence interval.}
  p_value:
    {type: number, heading: p, format: p,
     description: "Two-sided: how often chance alone would give a result this far from no effect."}
  q_value:
    {type: number, heading: q, format: p,
     description: The p-value adjusted for the other tests of its family (Benjamini-Hochberg).}
  note: {type: text, heading: Note, description: Why a figure is missing from this row.}
  status: {type: text, heading: Status, description: "`valid`, `pending`, or why the answer is not valid."}
  calls: {type: integer, heading: Calls, description: Requests to a model.}
  calls_unpriced: {type: integer, heading: Unpriced calls, description: Calls whose cost is unknown.}
  cost_usd: {type: number, heading: Cost, format: dollars, missing: unknown, description: The cost in US dollars.}

tables:
  notes:
    title: Notes on the analyses
    description: What could not be done, and why.
    columns: analysis note
    own:
      analysis: {type: text, heading: Analysis, description: The analysis or table concerned.}
      note: {description: What to keep in mind.}
  call_statuses:
    title: Calls by model and status
    description: How every call that the study needs turned out.
    columns: model status calls
    query: |
      select model, status, count(*) as calls from calls where study = $study
      group by model, status order by model, status != 'valid', status
  model_usage:
    title: Requests and cost
    description: Each model's calls, retries included, with their cost and dates.
    columns: model calls calls_unpriced cost_usd served_models n_served settings is_imported first_day last_day
    query: |
      select model, count(*) as calls, count(*) - count(cost_usd) as calls_unpriced,
        sum(cost_usd::decimal(18, 12))::double as cost_usd,
        string_agg(distinct served_model, ', ' order by served_model) filter (fault is null) as served_models,
        count(distinct served_model) filter (fault is null) as n_served,
        arg_max(requested, (started_at, attempt_id)) as settings,
        bool_or(provider = 'imported') as is_imported,
        min(started_at)::date::text as first_day, max(started_at)::date::text as last_day
      from attempts where study = $study group by model order by model
    own:
      cost_usd: {description: The cost of the calls that have a price; null when none has.}
      served_models: {type: text, heading: Served as, description: The names under which readable answers came.}
      n_served: {type: integer, heading: Served names, description: How many such names there are.}
      settings: {type: text, heading: Settings, description: "What the latest call asked for, as JSON."}
      is_imported: {type: flag, heading: Imported, description: True for answers collected elsewhere.}
      first_day: {type: text, heading: From, description: "The day of the first call, in UTC."}
      last_day: {type: text, heading: To, description: "The day of the last call, in UTC."}
  provenance:
    is_standalone: true
    title: Provenance
    description: What the study's results rest on. Commands that only read warn when it has been overtaken.
    columns: plan_id logic_version attempts
    own:
      plan_id: {type: text, heading: Plan, description: The plan that was current.}
      logic_version: {type: text, heading: Logic, description: The version of the SQL that built the marts.}
      attempts: {type: integer, heading: Attempts, description: The calls that had ended.}
  validation:
    is_standalone: true
    title: Validation
    description: Each claim that `validate` checked, and whether it held.
    columns: kind claim n_checked n_failed detail holds
    own:
      kind: {type: text, heading: Kind, description: "An `invariant` of the marts, or a `doubt` about the results."}
      claim: {type: text, heading: Claim, description: What should be true.}
      n_checked: {type: integer, heading: Checked, description: The rows checked.}
      n_failed: {type: integer, heading: Failed, description: Those of which it is not true.}
      detail: {type: text, heading: Detail, description: "Which they are, and what to do."}
      holds: {type: flag, heading: Holds, description: True when no row failed.}

terms:
  95% CI: >-
    The confidence interval: a range made by a rule that takes in the true value in 95 of 100
    repeats of the study.
  valid: The whole response could be parsed and was what the prompt asked for.
  pending: The call has not been sent yet, or its answer has not come.
  failed: The provider gave no answer, for example after an error or a timeout.
  wrong_model: The provider says that another model answered.
  prompt_cut: The server read only part of the prompt.
  refused: The model or its provider declined to answer.
  truncated: The answer was cut off before its end, usually by the output limit.
  empty: The answer has no text.
  unparseable: The answer is not the JSON that was asked for, or not all of it can be accounted for.
  missing_field: A field that was asked for is absent or null.
  invalid_value: A field has the wrong type, or a choice that was not offered.
  out_of_range: A number lies outside the range that was asked for.
