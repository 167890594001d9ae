{{ config(materialized='view') }}

with offered as (
    select
        runs.run_id,
        runs.library_id,
        runs.is_synthetic,
        requests.has_order,
        generate_subscripts(requests.options, 1)::smallint as list_position,
        unnest(requests.options) as ordinal
    from {{ ref('int_offered_lists') }} as requests
    inner join {{ ref('runs') }} as runs on requests.request_id = runs.run_id
    where runs.answers > 0
)

select
    offered.run_id,
    offered.library_id,
    constraints.constraint_id,
    case when offered.has_order then offered.list_position end as list_position,
    offered.is_synthetic
from offered
inner join {{ ref('constraints') }} as constraints using (library_id, ordinal)
