{{ config(materialized='view') }}

with steps as (
    select
        study,
        step,
        count(review_request_id) > 0 as is_reviewed,
        bool_or(is_reviewed) over (partition by study) as has_reviewed_step
    from {{ ref('judge_scores') }}
    group by study, step
),

-- A study that reviews no step gets its main steps, so that tuning can report what they lack.
gates as (
    select
        gates.study,
        gates.step,
        gates.aspects
    from {{ ref('judge_gates') }} as gates
    inner join steps using (study, step)
    inner join {{ ref('studies') }} as studies using (study)
    where
        case
            when steps.has_reviewed_step then steps.is_reviewed
            else
                gates.step = 'verbose_scoring'
                or json_exists(studies.definition, '/custom/' || gates.step)
        end
),

aspects as (
    select
        study,
        step,
        model,
        triple_row,
        map_from_entries(list((aspect, margin))) as margins
    from {{ ref('aspect_scores') }}
    where sample = 1 and not is_swapped
    group by study, step, model, triple_row
)

select
    scores.study,
    scores.step,
    scores.model,
    scores.triple_row,
    dense_rank() over (
        partition by scores.study, scores.step, scores.model
        order by least(triples.key, triples.swapped_key)
    ) as triple_rank,
    list_transform(gates.aspects, lambda aspect: aspects.margins[aspect]) as margins,
    scores.widest_margin,
    scores.n_none,
    scores.swap_disagrees,
    scores.status,
    scores.review_status,
    coalesce(scores.closer = scores.label, false) as is_correct,
    coalesce(
        (scores.review_closer = scores.label)::integer - (scores.closer = scores.label)::integer, 0
    ) as gain
from {{ ref('judge_scores') }} as scores
inner join gates using (study, step)
inner join {{ ref('triples') }} as triples using (study, triple_row)
left join aspects using (study, step, model, triple_row)
where scores.sample = 1 and not scores.is_swapped and scores.label is not null and triples.has_texts
