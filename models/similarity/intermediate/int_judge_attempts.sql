{{ config(materialized='incremental') }}

with verdicts as (
    select
        attempt_id,
        upper(value) as closer
    from {{ ref('answer_fields') }}
    where path = 'closer' and {{ is_in_current_build() }}
),

embeddings as (
    select
        responses.attempt_id,
        unnest(try(from_json(responses.text, '{"weights": "text", "embedding": ["float"]}')))
    from {{ ref('responses') }} as responses
    inner join {{ ref('int_judge_arms') }} as arms using (arm_id)
    where
        responses.fault is null
        and arms.step = 'embedding'
        and {{ is_in_current_build('responses.build_id') }}
),

vectors as (
    select
        *,
        try(list_dot_product(embedding, embedding)) between 1e-9 and 1e9 as is_usable
    from embeddings
)

select
    responses.attempt_id,
    responses.request_id,
    responses.arm_id,
    responses.started_at,
    coalesce(answers.status, responses.fault, if(vectors.is_usable, 'valid', 'invalid_value'))
        as status,
    responses.failure is null as is_answer,
    responses.served_model,
    answers.read_method,
    verdicts.closer,
    case when vectors.is_usable then vectors.embedding end as vector,
    vectors.weights,
    responses.build_id
from {{ ref('responses') }} as responses
left join {{ ref('answers') }} as answers using (attempt_id)
left join verdicts using (attempt_id)
left join vectors using (attempt_id)
where
    responses.arm_id in (select arms.arm_id from {{ ref('int_judge_arms') }} as arms)
    and {{ is_in_current_build('responses.build_id') }}
