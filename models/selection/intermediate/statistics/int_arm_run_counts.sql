{{ config(materialized='view') }}

select
    arms.arm_id,
    arms.study,
    arms.planned_calls,
    count(runs.run_id) as runs
from {{ ref('arms') }} as arms
left join {{ ref('runs') }} as runs
    on arms.arm_id = runs.arm_id and arms.planned_calls >= runs.replication
group by all
