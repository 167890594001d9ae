with arms as (
    select * from {{ ref('int_judge_arms') }}
),

scores as (
    select * from {{ ref('judge_scores') }}
),

review_queue as (
    select distinct
        review_request_id,
        method
    from {{ ref('judgments') }}
),

-- Each request that the study requires, with the methods whose verdicts depend on it.
required_requests as (
    select
        scores.request_id,
        scores.arm_id,
        list_filter(arms.methods, lambda method: case
            when ends_with(method, '_vote') then true
            when scores.is_swapped
                then
                    scores.sample = 1 and split_part(method, '+', -1) = 'weak_gating'
                    and gates.use_swap
            else scores.sample = 1
        end) as methods,
        scores.parent_attempt_ids
    from scores
    left join {{ ref('judge_gates') }} as gates using (study, step)
    inner join arms using (arm_id)

    union all by name

    select
        arms.arm_id || '-' || unnest([triples.anchor_id, triples.a_id, triples.b_id]) as request_id,
        arms.arm_id,
        arms.methods
    from arms
    inner join {{ ref('triples') }} as triples using (study)
    where
        arms.is_scored
        and triples.has_texts
        and (arms.step = 'embedding' or starts_with(arms.step, 'extract_'))

    union all by name

    select
        vectors.request_id,
        arms.arm_id
    from {{ ref('story_vectors') }} as vectors
    inner join arms using (study, model)
    where arms.is_scored and arms.step = 'embedding'

    union all by name

    select
        scores.request_id,
        scores.arm_id,
        ['reviewed_vote'] as methods
    from scores
    inner join arms using (arm_id)
    where arms.is_vote_review_input and scores.sample = 1 and not scores.is_swapped

    union all by name

    select
        review_queue.review_request_id as request_id,
        arms.review_arm_id as arm_id,
        [review_queue.method] as methods,
        [scores.attempt_id] as parent_attempt_ids,
        scores.model as reviewed_model
    from review_queue
    inner join scores using (review_request_id)
    inner join arms using (arm_id)
),

planned as (
    select
        request_id,
        arm_id,
        list_sort(list_distinct(flatten(list(methods)))) as methods,
        any_value(parent_attempt_ids) as parent_attempt_ids,
        any_value(reviewed_model) as reviewed_model
    from required_requests
    where request_id is not null
    group by request_id, arm_id
),

costs as (
    select
        request_id,
        case when count(cost_usd) = count(*) then sum(cost_usd::decimal(18, 12))::double end
            as cost_usd
    from {{ ref('attempts') }}
    where study in (select arms.study from arms)
    group by request_id
),

-- A request with a billed response is retained even if the current plan omits it.
requests as (
    select
        request_id,
        arm_id,
        planned.request_id is not null and arms.is_planned as is_required,
        planned.* exclude (request_id, arm_id),
        outcomes.* exclude (request_id, arm_id)
    from planned
    full join {{ ref('int_judge_outcomes') }} as outcomes using (request_id, arm_id)
    inner join arms using (arm_id)
    where is_required or outcomes.answers > 0
)

select
    requests.request_id,
    arms.study,
    arms.model,
    arms.step,
    coalesce(requests.status, 'pending') as status,
    requests.is_required as is_planned,
    coalesce(requests.methods, []) as methods,
    coalesce(requests.attempts, 0) as attempts,
    coalesce(requests.answers, 0) as answers,
    requests.answer_number,
    requests.read_method,
    requests.served_model,
    costs.cost_usd,
    requests.attempt_id,
    requests.parent_attempt_ids,
    requests.reviewed_model,
    arms.arm_id,
    arms.is_synthetic
from requests
inner join arms on requests.arm_id = arms.arm_id
left join costs on requests.request_id = costs.request_id
