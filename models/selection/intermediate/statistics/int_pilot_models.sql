{{ config(materialized='view') }}

with runs as (
    select * from {{ ref('runs') }}
    where condition = '2-2' and variant = 'default'
    qualify not is_person or bool_and(is_person) over (partition by study)
),

costs as (
    select
        study,
        request_id as run_id,
        case when count(cost_usd) = count(*) then sum(cost_usd) end as cost_usd
    from {{ ref('attempts') }}
    group by study, request_id
)

select
    runs.study,
    runs.model,
    avg((runs.status = 'valid')::integer) filter (runs.answers > 0) as valid_share,
    avg(costs.cost_usd) filter (runs.answers > 0) as cost_usd,
    count(*) filter (runs.answers > 0 and costs.cost_usd is null) as n_unpriced,
    count(distinct runs.instruction) as n_instructions
from runs
left join costs using (study, run_id)
group by runs.study, runs.model
