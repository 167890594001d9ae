{{ config(materialized='view') }}

select
    study,
    story_id,
    embedder,
    weights,
    condition,
    opening_words,
    writer,
    is_person,
    vector,
    coalesce(embeddings.premise, '') as premise,
    row_number() over (
        partition by study, embedder, weights, condition, opening_words, writer, embeddings.premise
        order by md5(story_id)
    ) as premise_rank
from {{ ref('story_embeddings') }} as embeddings
where status = 'valid'
