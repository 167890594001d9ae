{{ config(materialized='view', schema='intermediate') }}

select
    runs.run_id as request_id,
    runs.study,
    'select' as step,
    arms.model_label as model,
    runs.status,
    true as is_planned,
    runs.attempts,
    runs.answers,
    runs.attempt_id,
    runs.served_model,
    runs.read_method,
    null::text[] as parent_attempt_ids,
    null::text as inputs,
    runs.arm_id,
    runs.is_synthetic
from {{ ref('runs') }} as runs
inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
