{{ config(materialized='view', schema='intermediate') }}

with parents as (
    select
        request_id,
        unnest(parent_attempt_ids) as attempt_id,
        generate_subscripts(parent_attempt_ids, 1) as parent_index
    from {{ ref('judge_calls') }}
    where status != 'valid'
),

parent_inputs as (
    select
        parents.request_id,
        '[' || string_agg(answers.fields, ',' order by parents.parent_index) || ']' as inputs
    from parents
    inner join {{ ref('judge_answers') }} as answers using (attempt_id)
    group by parents.request_id
)

select
    request_id,
    study,
    step,
    model,
    status,
    is_planned,
    attempts,
    answers,
    attempt_id,
    served_model,
    read_method,
    parent_attempt_ids,
    parent_inputs.inputs,
    arm_id,
    is_synthetic
from {{ ref('judge_calls') }}
left join parent_inputs using (request_id)
