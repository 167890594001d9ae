with dependencies as (
    select * from {{ ref('int_verdict_dependencies') }}
),

cosines as (
    select
        dependencies.arm_id,
        dependencies.key,
        list_cosine_similarity(anchor.vector, a.vector)::double as cosine_a,
        list_cosine_similarity(anchor.vector, b.vector)::double as cosine_b
    from dependencies
    {% for story in ['anchor', 'a', 'b'] %}
        inner join {{ ref('int_judge_attempts') }} as {{ story }}
            on dependencies.attempt_ids[{{ loop.index }}] = {{ story }}.attempt_id
    {% endfor %}
    where dependencies.blocking_status is null and len(dependencies.attempt_ids) = 3
),

requested as (
    select
        ordered_triples.* exclude (copy_number, anchor_id, first_id, second_id),
        dependencies.blocking_status,
        cosines.cosine_a,
        cosines.cosine_b,
        case
            when ordered_triples.step = 'abstract' and dependencies.blocking_status is null
                then dependencies.attempt_ids
        end as parent_attempt_ids,
        case
            when ordered_triples.step = 'abstract'
                then {{ build_dependent_request_id('arm_id', 'key', 'parent_attempt_ids') }}
            -- An external system may have judged two copies of a triple differently.
            when ordered_triples.step = 'imported'
                then arm_id || '-' || key || '_' || ordered_triples.copy_number
            when ordered_triples.step != 'embedding'
                then arm_id || '-' || key || '_' || ordered_triples.sample
        end as request_id
    from {{ ref('int_ordered_triples') }} as ordered_triples
    left join dependencies using (arm_id, key)
    left join cosines using (arm_id, key)
)

select
    requested.arm_id,
    requested.study,
    requested.model,
    requested.step,
    requested.triple_row,
    requested.is_swapped,
    requested.sample,
    requested.key,
    requested.label,
    requested.cosine_a,
    requested.cosine_b,
    requested.parent_attempt_ids,
    requested.request_id,
    outcomes.attempt_id,
    case
        when requested.key is null then 'missing_text'
        when requested.blocking_status is not null then requested.blocking_status
        when requested.step = 'embedding' then if(cosine_a = cosine_b, 'tie', 'valid')
        else coalesce(outcomes.status, 'pending')
    end as status,
    case
        when cosine_a > cosine_b then 'A'
        when cosine_a < cosine_b then 'B'
        when is_swapped then translate(outcomes.closer, 'AB', 'BA')
        else outcomes.closer
    end as closer
from requested
left join {{ ref('int_judge_outcomes') }} as outcomes using (request_id)
