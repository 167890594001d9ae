{{ config(materialized='view') }}

with judgments as (
    select
        *,
        case
            when is_correct is null then null
            when is_weak then 'weak'
            when not is_weak then 'strong'
            else 'no_signal'
        end as subset
    from {{ ref('judgments') }}
),

counts as (
    select
        study,
        case
            when grouping(status) = 0 then 'status'
            when grouping(subset) = 0 then 'subset'
            else 'system'
        end as breakdown,
        model,
        method,
        status,
        subset,
        method = 'embedding' as is_baseline,
        split_part(method, '+', -1) in ('answer_review', 'weak_gating', 'reviewed_vote')
            as has_review,
        count(*) as triples,
        count(*) filter (closer = 'A') as chose_a,
        count(*) filter (closer = 'B') as chose_b,
        count(is_correct) as n,
        count(*) filter (is_correct) as n_correct,
        count(is_correct) filter (closer is null) as n_failed,
        n - n_failed as n_answered,
        count(is_correct) filter (review_status = 'valid') as n_reviewed,
        count(is_correct) filter (status = 'review_failed') as n_review_failed,
        count(is_correct) filter (status = 'review_pending') as n_review_pending,
        count(label) filter (status = 'pending') as n_pending,
        count(label) filter (status = 'missing_text') as n_missing_text,
        count(*) - count(label) as n_unlabelled,
        count(*) filter (is_correct and closer != first_closer) as helpful,
        count(*) filter (not is_correct and closer != first_closer) as harmful,
        n_correct / nullif(n, 0) as accuracy,
        n_correct / nullif(n_answered, 0) as answered_accuracy,
        count(is_correct) filter (first_closer = label) / nullif(n, 0) as first_accuracy,
        (helpful - harmful) / nullif(n, 0) as gain
    from judgments
    group by
        grouping sets (
            (study, model, method),
            (study, model, method, status),
            (study, model, method, subset)
        )
),

study_counts as (
    select
        study,
        count(*) as study_triples
    from {{ ref('triples') }}
    group by study
)

select
    counts.*,
    coalesce(study_counts.study_triples, 0) as study_triples
from counts
left join study_counts using (study)
where counts.breakdown != 'subset' or counts.subset is not null
-- A system without any weak or strong triple has no subsets.
qualify
    counts.breakdown != 'subset'
    or bool_or(counts.subset != 'no_signal')
        over (partition by counts.study, counts.model, counts.method)
