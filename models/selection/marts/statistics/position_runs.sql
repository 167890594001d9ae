{{ config(materialized='view') }}

with unordered as (
    select distinct run_id from {{ ref('selections') }}
    where list_position is null
)

select
    runs.study,
    runs.run_id,
    case
        when runs.status != 'valid' then runs.status
        when unordered.run_id is not null then 'unknown_order'
        else 'used'
    end as cause
from {{ ref('runs') }} as runs
left join unordered using (run_id)
-- Condition 3 shuffles within blocks that have quotas, so its positions are not exchangeable.
where runs.condition != '3' and runs.variant = 'default'
