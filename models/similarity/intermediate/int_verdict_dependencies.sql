{{ config(materialized='view') }}

with stories as (
    select distinct
        arm_id,
        study,
        model,
        key,
        unnest([1, 2, 3]) as story_index,
        unnest([anchor_id, first_id, second_id]) as story_id
    from {{ ref('int_ordered_triples') }}
    where step in ('abstract', 'embedding') and key is not null
),

dependencies as (
    select
        stories.arm_id,
        stories.key,
        stories.story_index,
        list_position({{ list_factuep_aspects() }}, replace(arms.step, 'extract_', ''))
            as aspect_index,
        arms.arm_id || '-' || stories.story_id as request_id
    from stories
    inner join {{ ref('int_judge_arms') }} as arms using (study, model)
    where arms.is_scored and (arms.step = 'embedding' or starts_with(arms.step, 'extract_'))
)

select
    dependencies.arm_id,
    dependencies.key,
    list(outcomes.attempt_id order by dependencies.story_index, dependencies.aspect_index)
        as attempt_ids,
    case
        when bool_or(outcomes.status != 'valid')
            then min(outcomes.status) filter (outcomes.status != 'valid')
        when count(outcomes.status) < count(*) then 'pending'
        -- Vectors from different model weights are not comparable.
        when min(outcomes.weights) != max(outcomes.weights) then 'wrong_model'
    end as blocking_status
from dependencies
left join {{ ref('int_judge_outcomes') }} as outcomes using (request_id)
group by dependencies.arm_id, dependencies.key
