with expected_embeddings as (
    select
        stories.* exclude (text, arm_id, opening),
        embedders.model as embedder,
        embedders.opening_words,
        -- The id depends only on the text, so identical openings share a request.
        embedders.arm_id || '-' || left(md5(stories.opening), 16) as request_id
    from {{ ref('stories') }} as stories
    inner join {{ ref('int_writing_arms') }} as embedders using (study)
    where stories.status = 'valid' and embedders.step = 'embedding' and embedders.is_planned
),

vectors as (
    select
        outcomes.request_id,
        outcomes.status,
        case
            when outcomes.status = 'valid'
                then try(from_json(responses.text, '{"weights": "text", "embedding": ["float"]}'))
        end as payload
    from {{ ref('int_writing_outcomes') }} as outcomes
    inner join {{ ref('responses') }} as responses using (attempt_id)
    where outcomes.request_id in (select expected_embeddings.request_id from expected_embeddings)
)

select
    expected_embeddings.story_id,
    expected_embeddings.study,
    expected_embeddings.writer,
    expected_embeddings.is_person,
    expected_embeddings.condition,
    expected_embeddings.premise,
    expected_embeddings.embedder,
    if(expected_embeddings.request_id is null, 'too_short', coalesce(vectors.status, 'pending'))
        as status,
    vectors.payload['embedding'] as vector,
    vectors.payload['weights'] as weights,
    expected_embeddings.opening_words,
    expected_embeddings.request_id,
    expected_embeddings.is_synthetic
from expected_embeddings
left join vectors using (request_id)
