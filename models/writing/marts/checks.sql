with verdicts as (
    select
        attempt_id,
        any_value(number) filter (name = 'number') as number,
        any_value(value) filter (name = 'evidence') as evidence,
        any_value(value) filter (name = 'holds') = 'true' as said_yes
    from {{ ref('answer_fields') }}
    where
        attempt_id in (
            select outcomes.attempt_id from {{ ref('int_writing_outcomes') }} as outcomes
            where outcomes.status = 'valid'
        )
    group by attempt_id, item
),

judged as (
    select
        placed.* exclude (options),
        outcomes.attempt_id,
        outcomes.status,
        verdicts.evidence,
        verdicts.said_yes
    from {{ ref('placed_checks') }} as placed
    left join {{ ref('int_writing_outcomes') }} as outcomes using (request_id)
    left join verdicts
        on outcomes.attempt_id = verdicts.attempt_id and placed.number = verdicts.number
),

-- Quotations are grouped by story, so that its text is normalized once and never duplicated.
story_quotations as (
    select
        story_id,
        list(distinct evidence) as quotations
    from judged
    where said_yes
    group by story_id
),

normalized_stories as (
    select
        story_quotations.story_id,
        story_quotations.quotations,
        {{ normalize_for_quotation('stories.text') }} as normalized_text,
        {{ split_words('stories.text') }} as words
    from story_quotations
    inner join {{ ref('stories') }} as stories using (story_id)
),

-- Pairs each judge arm with the writer arms of the same model, under any alias.
same_model_arms as (
    select
        judges.arm_id as judge_arm_id,
        writers.arm_id as writer_arm_id
    from {{ ref('int_writing_arms') }} as judges
    inner join {{ ref('int_writing_arms') }} as writers using (study)
    where
        not writers.is_person and (
            {{ is_same_model('judges.requested_model', 'writers.requested_model') }}
            or {{ is_same_model('writers.requested_model', 'judges.requested_model') }}
        )
),

supported as (
    select
        story_id,
        unnest(
            list_filter(
                quotations, lambda quote: {{ is_quoted('quote', 'normalized_text', 'words') }}
            )
        ) as evidence
    from normalized_stories
)

select
    judged.story_id,
    stories.study,
    stories.writer,
    stories.is_person,
    stories.condition,
    constraints.constraint_id,
    constraints.element,
    constraints.category,
    judges.model as judge,
    judged.is_assigned,
    judged.number,
    judged.said_yes,
    if(judged.said_yes, supported.evidence is not null, judged.said_yes) as holds,
    judged.evidence,
    case
        when judged.said_yes and supported.evidence is null then 'unsupported'
        else coalesce(judged.status, 'pending')
    end as status,
    case
        when judged.said_yes and regexp_matches(judged.evidence, '[\pL\pN]')
            then list_has_all(
                {{ split_words('constraints.text') }}, {{ split_words('judged.evidence') }}
            )
        else false
    end as is_echo,
    same_model_arms.judge_arm_id is not null as is_self_judged,
    judges.is_constrained,
    judged.request_id,
    judged.attempt_id,
    judges.is_synthetic
from judged
inner join {{ ref('stories') }} as stories using (story_id)
inner join {{ ref('int_writing_arms') }} as judges on judged.arm_id = judges.arm_id
left join same_model_arms
    on
        judged.arm_id = same_model_arms.judge_arm_id
        and stories.arm_id = same_model_arms.writer_arm_id
inner join {{ ref('constraints') }} as constraints
    on stories.library_id = constraints.library_id and judged.ordinal = constraints.ordinal
left join supported
    on judged.story_id = supported.story_id and judged.evidence = supported.evidence
