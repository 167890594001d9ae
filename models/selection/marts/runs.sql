with arms as (
    select * from {{ ref('int_selection_arms') }}
),

deciding as (
    {{ select_deciding_attempts(ref('int_selection_attempts'), 'run_id') }}
),

-- A run with a billed response is retained even if the current plan omits it.
expected_runs as (
    select
        arm_id,
        unnest(generate_series(1, replications))::integer as replication
    from arms
    union
    select
        requests.arm_id,
        requests.unit::integer as replication
    from deciding
    inner join {{ ref('stg_requests') }} as requests on deciding.run_id = requests.request_id
    where deciding.answers > 0
),

supply as (
    select
        arms.arm_id,
        count(*)::integer as n_offered
    from arms
    inner join {{ ref('constraints') }} as constraints
        on
            arms.library_id = constraints.library_id
            and (arms.element is null or arms.element = constraints.element)
    group by arms.arm_id
)

select
    expected_runs.arm_id || '-' || expected_runs.replication as run_id,
    arms.study,
    arms.library_id,
    arms.model,
    arms.instruction,
    arms.condition,
    arms.element as offered_element,
    arms.stage,
    expected_runs.replication,
    coalesce(deciding.status, 'pending') as status,
    arms.is_synthetic,
    arms.variant,
    arms.variant = 'default' and arms.condition = '2-2' and not arms.has_decoder_bias
    and (arms.is_person or arms.stage = max(arms.stage) over (partition by arms.study))
        as is_baseline,
    arms.budget,
    arms.quota,
    supply.n_offered,
    deciding.n_picks,
    deciding.n_matched,
    deciding.read_method,
    deciding.served_model,
    coalesce(deciding.attempts, 0) as attempts,
    coalesce(deciding.answers, 0) as answers,
    deciding.answer_number,
    deciding.attempt_id,
    arms.is_constrained,
    arms.answer_format,
    arms.has_decoder_bias,
    arms.is_person,
    arms.prompt_id,
    expected_runs.arm_id,
    deciding.build_id
from expected_runs
inner join arms on expected_runs.arm_id = arms.arm_id
inner join supply on expected_runs.arm_id = supply.arm_id
left join deciding on expected_runs.arm_id || '-' || expected_runs.replication = deciding.run_id
