{{ config(materialized='view') }}

-- Inlined, so that a filter on study or triple_row reaches the scan of judge_scores.
with scores as not materialized (
    select * from {{ ref('judge_scores') }}
    where sample = 1 and not is_swapped
),

responses as (
    select
        study,
        triple_row,
        false as is_review,
        step as method,
        model,
        attempt_id,
        format('cosine of A: {:.3f}{}cosine of B: {:.3f}', cosine_a, chr(10), cosine_b) as cosines
    from scores

    union all by name

    select
        scores.study,
        scores.triple_row,
        true as is_review,
        reviews.step
        || case when reviews.model = scores.model then '' else ' of ' || scores.model end as method,
        reviews.model,
        reviews.attempt_id
    from scores
    inner join {{ ref('judge_calls') }} as reviews on scores.review_request_id = reviews.request_id
)

select
    responses.study,
    responses.triple_row,
    responses.is_review,
    responses.method,
    responses.model,
    coalesce(responses.cosines, array_to_string(
        list_transform(
            json_keys(answers.fields), lambda name: name || ': ' || (answers.fields ->> name)
        ),
        chr(10)
    )) as text
from responses
left join {{ ref('judge_answers') }} as answers using (attempt_id)
where responses.cosines is not null or len(json_keys(answers.fields)) > 0
