{{ config(materialized='view', schema='intermediate') }}

with dependent_requests as (
    select
        request_id,
        arm_id,
        any_value(story_id) as story_id,
        any_value(options) as options
    from {{ ref('placed_checks') }}
    group by request_id, arm_id

    union all by name

    select
        embeddings.request_id,
        arms.arm_id,
        min(embeddings.story_id) as story_id
    from {{ ref('story_embeddings') }} as embeddings
    inner join {{ ref('int_writing_arms') }} as arms
        on embeddings.study = arms.study and embeddings.embedder = arms.model
    where embeddings.request_id is not null and arms.step = 'embedding' and arms.is_planned
    group by all
),

planned as (
    select
        story_id as request_id,
        arm_id
    from {{ ref('stories') }}

    union all by name

    select
        dependent_requests.request_id,
        dependent_requests.arm_id,
        [stories.attempt_id] as parent_attempt_ids,
        case
            when dependent_requests.options is null then json_object('story', stories.opening)
            else json_object('story', stories.text, 'options', dependent_requests.options)
        end::text as inputs
    from dependent_requests
    inner join {{ ref('stories') }} as stories using (story_id)
),

-- A request with a billed response is retained even if the current plan omits it.
requests as (
    select
        request_id,
        arm_id,
        planned.request_id is not null as is_planned,
        planned.* exclude (request_id, arm_id),
        outcomes.* exclude (request_id, arm_id)
    from planned
    full join {{ ref('int_writing_outcomes') }} as outcomes using (request_id, arm_id)
    where is_planned or outcomes.answers > 0
)

select
    requests.request_id,
    arms.study,
    arms.step,
    arms.model,
    coalesce(requests.status, 'pending') as status,
    requests.is_planned,
    coalesce(requests.attempts, 0) as attempts,
    coalesce(requests.answers, 0) as answers,
    requests.attempt_id,
    requests.served_model,
    requests.read_method,
    requests.parent_attempt_ids,
    case when coalesce(requests.status, '') != 'valid' then requests.inputs end as inputs,
    arms.arm_id,
    arms.is_synthetic
from requests
inner join {{ ref('int_writing_arms') }} as arms using (arm_id)
