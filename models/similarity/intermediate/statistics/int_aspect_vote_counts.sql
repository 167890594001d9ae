{{ config(materialized='view') }}

with votes as (
    select
        study,
        model,
        step as method,
        unnest(['hard', 'soft']) as vote,
        unnest([hard_vote, soft_vote]) as verdict,
        closer,
        label
    from {{ ref('judge_scores') }}
    where
        sample = 1
        and not is_swapped
        and label is not null
        and status not in ('pending', 'missing_text')
)

select
    study,
    model,
    method,
    vote,
    count(*) as n,
    count(*) filter (verdict = label) as n_correct,
    count(*) filter (verdict = label and verdict != closer) as helpful,
    count(*) filter (verdict != label and verdict != closer) as harmful,
    n_correct / n as accuracy,
    (helpful - harmful) / n as gain
from votes
group by study, model, method, vote
having count(verdict) > 0
