{% set word_pattern = '[^\\s\\pZ]+' %}

with arms as (
    select * from {{ ref('int_writing_arms') }}
    where step = 'story' and is_planned
),

expected_stories as (
    select
        arm_id,
        unnest(range(1, planned_calls + 1))::text as unit
    from arms
    where not is_imported

    union all

    select
        requests.arm_id,
        requests.unit
    from {{ ref('stg_requests') }} as requests
    inner join arms using (arm_id)
    where arms.is_imported
),

libraries as (
    select
        library_id,
        list(constraint_id order by ordinal) as constraint_ids
    from {{ ref('constraints') }}
    group by library_id
),

joined as (
    select
        arms.*,
        expected_stories.unit,
        expected_stories.arm_id || '-' || expected_stories.unit as story_id,
        requests.inputs ->> 'premise' as premise,
        case
            when arms.condition = 'free' then []
            else list_select(libraries.constraint_ids, requests.options)
        end as assigned,
        responses.text,
        regexp_extract_all(responses.text, '{{ word_pattern }}') as all_words,
        coalesce(outcomes.status, 'pending') as status,
        outcomes.attempt_id
    from expected_stories
    inner join arms using (arm_id)
    inner join libraries using (library_id)
    left join {{ ref('stg_requests') }} as requests
        on expected_stories.arm_id || '-' || expected_stories.unit = requests.request_id
    left join {{ ref('int_writing_outcomes') }} as outcomes
        on requests.request_id = outcomes.request_id
    left join {{ ref('responses') }} as responses on outcomes.attempt_id = responses.attempt_id
)

select
    story_id,
    study,
    model as writer,
    is_person,
    is_imported,
    condition,
    case when not is_imported then unit::integer end as replication,
    premise,
    assigned,
    text,
    len(all_words)::integer as words,
    case
        when status = 'valid' and words >= opening_words
            then array_to_string(all_words[:opening_words], ' ')
    end as opening,
    status,
    attempt_id,
    library_id,
    arm_id,
    is_synthetic
from joined
