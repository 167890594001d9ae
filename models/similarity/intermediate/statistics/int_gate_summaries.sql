{{ config(materialized='view') }}

with counts as (
    select
        study,
        step,
        model,
        count(*) as n,
        max(triple_rank) as n_distinct,
        count(*) filter (is_correct) as n_correct,
        count(*) filter (review_status not in ('valid', 'pending')) as n_review_failed,
        count(*) filter (
            status = 'pending'
            or (status = 'valid' and coalesce(review_status, 'pending') = 'pending')
        ) as n_review_missing,
        count(*) filter (swap_disagrees is null) as n_swap_missing,
        n_correct / n as first_accuracy
    from {{ ref('int_gate_inputs') }}
    group by study, step, model
),

-- The reviews of all steps are pooled under the step name 'review'.
mean_costs as (
    select
        study,
        model,
        case when split_part(step, '+', -1) = 'review' then 'review' else step end as pooled_step,
        avg(cost_usd) as cost_usd
    from {{ ref('judge_calls') }}
    where answers > 0
    group by all
)

select
    counts.*,
    gates.aspects,
    gates.weights::double[] as weights,
    gates.min_margin,
    gates.min_aspect_margin,
    gates.none_limit,
    gates.use_swap,
    review_costs.cost_usd is not null as has_review_cost,
    coalesce(review_costs.cost_usd, scoring_costs.cost_usd) as call_cost_usd
from counts
inner join {{ ref('judge_gates') }} as gates using (study, step)
inner join {{ ref('studies') }} as studies using (study)
left join mean_costs as review_costs
    on
        counts.study = review_costs.study
        and coalesce(studies.definition ->> 'reviewer', counts.model) = review_costs.model
        and review_costs.pooled_step = 'review'
left join mean_costs as scoring_costs
    on
        counts.study = scoring_costs.study
        and coalesce(studies.definition ->> 'reviewer', counts.model) = scoring_costs.model
        and counts.step = scoring_costs.pooled_step
