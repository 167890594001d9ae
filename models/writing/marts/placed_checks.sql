with required_checks as (
    select
        drawn.story_id,
        drawn.study,
        drawn.story_key,
        drawn.ordinal,
        drawn.is_assigned,
        judges.arm_id,
        judges.checks_per_call,
        judges.is_synthetic
    from {{ ref('drawn_checks') }} as drawn
    inner join {{ ref('int_writing_arms') }} as judges using (study)
    where judges.step = 'check' and judges.is_planned
),

requested_checks as (
    select
        requests.request_id,
        requests.arm_id,
        split_part(requests.unit, '_', 1) as story_key,
        requests.options,
        unnest(requests.options) as ordinal,
        generate_subscripts(requests.options, 1) as number,
        coalesce(outcomes.status = 'valid', false) as is_valid
    from {{ ref('stg_requests') }} as requests
    inner join {{ ref('int_writing_arms') }} as judges using (arm_id)
    left join {{ ref('int_writing_outcomes') }} as outcomes using (request_id)
    where judges.step = 'check'
),

-- A check stays in the request that first listed it. Merged warehouses may have two such requests.
sent as (
    select * from requested_checks
    qualify row_number() over (
        partition by arm_id, story_key, ordinal order by is_valid desc, request_id asc
    ) = 1
),

-- Unsent checks are shuffled before batching, so neither request nor position reveals which were
-- assigned. Sending one request does not change the others. The md5 expression determines stored
-- request ids: never change it.
shuffled as (
    select
        *,
        row_number() over (
            partition by arm_id, story_key order by md5_number_lower(story_key || ordinal)
        ) - 1 as shuffle_index
    from required_checks
    anti join sent using (arm_id, story_key, ordinal)
),

unsent as (
    select
        *,
        shuffle_index % checks_per_call + 1 as number,
        list(ordinal) over (
            partition by arm_id, story_key, shuffle_index // checks_per_call order by shuffle_index
            rows between unbounded preceding and unbounded following
        ) as options
    from shuffled
)

select
    required_checks.story_id,
    required_checks.study,
    required_checks.arm_id,
    required_checks.ordinal,
    required_checks.is_assigned,
    sent.request_id,
    sent.number::smallint as number,
    sent.options,
    required_checks.is_synthetic
from required_checks
inner join sent using (arm_id, story_key, ordinal)

union all

select
    story_id,
    study,
    arm_id,
    ordinal,
    is_assigned,
    {{ build_dependent_request_id('arm_id', 'story_key', 'options') }} as request_id,
    number::smallint as number,
    options,
    is_synthetic
from unsent
