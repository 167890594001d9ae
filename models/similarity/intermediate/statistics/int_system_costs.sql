{{ config(materialized='view') }}

with systems as (
    select
        study,
        model,
        method,
        count(*) filter (status not in ('pending', 'missing_text')) as triples
    from {{ ref('judgments') }}
    where method != 'imported'
    group by study, model, method
),

method_calls as (
    select
        study,
        coalesce(reviewed_model, model) as model,
        unnest(methods) as method,
        cost_usd
    from {{ ref('judge_calls') }}
    where attempts > 0
),

totals as (
    select
        systems.study,
        systems.model,
        systems.method,
        systems.triples,
        count(method_calls.method) as calls,
        count(method_calls.method) - count(method_calls.cost_usd) as calls_unpriced,
        case when calls_unpriced = 0 then sum(method_calls.cost_usd::decimal(18, 12))::double end
            as cost_usd
    from systems
    left join method_calls
        on
            systems.study = method_calls.study
            and systems.method = method_calls.method
            and (systems.model = method_calls.model or ends_with(systems.method, '_vote'))
    group by systems.study, systems.model, systems.method, systems.triples
)

select
    *,
    cost_usd / nullif(triples, 0) as cost_per_triple,
    calls / nullif(triples, 0) as calls_per_triple
from totals
