with fields as (
    select
        attempt_id,
        name,
        value,
        try_cast(number as decimal(10, 9)) as score,
        if(is_choice, substr(name, length('closer_by_') + 1), left(name, -length('_sim_a')))
            as aspect
    from {{ ref('answer_fields') }}
    where
        (number is not null or starts_with(name, 'closer_by_'))
        and arm_id in (select arms.arm_id from {{ ref('int_judge_arms') }} as arms)
),

presented_scores as (
    select
        attempt_id,
        aspect,
        any_value(score) filter (ends_with(name, '_sim_a')) as first_score,
        any_value(score) filter (ends_with(name, '_sim_b')) as second_score,
        upper(any_value(value) filter (score is null)) as choice
    from fields
    group by attempt_id, aspect
)

select
    verdicts.study,
    verdicts.model,
    verdicts.step,
    verdicts.triple_row,
    verdicts.is_swapped,
    verdicts.sample,
    presented_scores.aspect,
    if(verdicts.is_swapped, presented_scores.second_score, presented_scores.first_score) as sim_a,
    if(verdicts.is_swapped, presented_scores.first_score, presented_scores.second_score) as sim_b,
    sim_a - sim_b as margin,
    if(verdicts.is_swapped, translate(presented_scores.choice, 'AB', 'BA'), presented_scores.choice)
        as closer,
    gates.weights[list_position(gates.aspects, presented_scores.aspect)] as weight,
    verdicts.label,
    verdicts.arm_id,
    verdicts.attempt_id,
    arms.is_synthetic
from {{ ref('int_initial_verdicts') }} as verdicts
inner join presented_scores using (attempt_id)
inner join {{ ref('int_judge_arms') }} as arms using (arm_id)
left join {{ ref('judge_gates') }} as gates
    on verdicts.study = gates.study and verdicts.step = gates.step
