{{ config(materialized='view') }}

with verdicts as (
    select
        study,
        story_id,
        constraint_id,
        writer,
        condition,
        element,
        category,
        is_assigned,
        avg(holds::int) as verdict,
        avg(said_yes::int) filter (holds is not null) as lenient_verdict,
        avg((holds and is_echo is not true)::int) filter (holds is not null) as non_echo_verdict,
        avg(holds::int) filter (is_self_judged is not true) as non_self_verdict,
        list(judge) as judges,
        list(holds) as judge_verdicts
    from {{ ref('checks') }}
    group by all
),

labels as (
    select
        study,
        story_id,
        constraint_id,
        avg(holds::int) filter (is_representative) as label,
        1 / max(probability) as sampling_weight,
        list(labeller) as labelers,
        list(holds) as labeler_verdicts
    from {{ ref('check_labels') }}
    group by all
),

story_indices as (
    select
        study,
        story_id,
        row_number() over (partition by study order by story_id) - 1 as story_index
    from {{ ref('stories') }}
),

element_sizes as (
    select
        arms.study,
        constraints.element,
        greatest(count(distinct constraints.constraint_id) - 1, 1e-9) as unassigned_count
    from {{ ref('int_writing_arms') }} as arms
    inner join {{ ref('constraints') }} as constraints using (library_id)
    group by all
)

select
    verdicts.*,
    labels.label,
    labels.sampling_weight,
    labels.labelers,
    labels.labeler_verdicts,
    story_indices.story_index,
    -- Each element is assigned equally often, so elements need equal weight in the unassigned rate.
    case
        when verdicts.condition != 'assigned' then 1
        when verdicts.is_assigned then least(element_sizes.unassigned_count, 1)
        else 1 / element_sizes.unassigned_count
    end as element_weight
from verdicts
inner join story_indices using (study, story_id)
left join labels using (study, story_id, constraint_id)
left join element_sizes using (study, element)
