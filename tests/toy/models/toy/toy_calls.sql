with steps as (
    select
        *,
        factors ->> 'step' as step,
        list_position(['draft', 'edit', 'sign'], factors ->> 'step') as depth
    from {{ ref('arms') }}
    where task = 'toy' and is_planned
),

deciding as (
    {{ select_deciding_attempts(ref('answers'), 'request_id') }}
),

required_requests as (
    select
        arm_id,
        arm_id || '-' || unnest(generate_series(1, planned_calls)) as request_id
    from steps
    where depth = 1
    union all by name
    select
        next_steps.arm_id,
        next_steps.arm_id || '-' || deciding.attempt_id as request_id,
        [deciding.attempt_id] as parent_attempt_ids,
        json_object('text', fields.value)::text as inputs
    from deciding
    inner join {{ ref('answer_fields') }} as fields using (attempt_id)
    inner join steps on deciding.arm_id = steps.arm_id
    inner join steps as next_steps on steps.study = next_steps.study and steps.depth + 1 = next_steps.depth
)

select
    required_requests.*,
    steps.study,
    steps.step,
    steps.model,
    steps.is_planned,
    steps.is_synthetic,
    coalesce(deciding.status, 'pending') as status,
    coalesce(deciding.attempts, 0) as attempts,
    coalesce(deciding.answers, 0) as answers,
    deciding.attempt_id,
    deciding.served_model,
    deciding.read_method
from required_requests
inner join steps using (arm_id)
left join deciding using (request_id)
