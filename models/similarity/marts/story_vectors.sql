with arms as (
    select * from {{ ref('int_judge_arms') }}
    where is_scored and step = 'embedding'
),

datasets as (
    select
        document_id as dataset_id,
        content ->> '$.stories[*]' as story_ids
    from {{ ref('stg_documents') }}
    where kind = 'triples' and document_id in (select arms.dataset_id from arms)
),

expected_vectors as (
    select
        arms.study,
        arms.model,
        generate_subscripts(datasets.story_ids, 1)::integer as story_row,
        unnest(datasets.story_ids) as story_id,
        arms.arm_id,
        arms.is_synthetic
    from arms
    inner join datasets using (dataset_id)
)

select
    expected_vectors.study,
    expected_vectors.model,
    expected_vectors.story_row,
    expected_vectors.story_id,
    if(expected_vectors.story_id is null, 'missing_text', coalesce(outcomes.status, 'pending'))
        as status,
    answers.vector,
    outcomes.weights,
    expected_vectors.arm_id || '-' || expected_vectors.story_id as request_id,
    expected_vectors.is_synthetic
from expected_vectors
left join {{ ref('int_judge_outcomes') }} as outcomes
    on expected_vectors.arm_id || '-' || expected_vectors.story_id = outcomes.request_id
left join {{ ref('judge_answers') }} as answers using (attempt_id)
