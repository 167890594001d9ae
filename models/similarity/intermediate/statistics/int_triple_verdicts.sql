{{ config(materialized='view') }}

select
    judgments.study,
    judgments.triple_row,
    judgments.method,
    judgments.model,
    judgments.model || ' ' || judgments.method || ' row ' || judgments.triple_row as judgment,
    judgments.status,
    judgments.closer,
    judgments.is_correct,
    least(triples.key, triples.swapped_key) as triple_key,
    row_number() over (
        partition by judgments.study, judgments.model, judgments.method, triple_key
        order by judgments.is_correct is null, judgments.triple_row
    ) as copy_number,
    case when judgments.label = 'A' then triples.a_id else triples.b_id end as correct_story_id,
    case
        when judgments.status = 'pending' then 'Not asked'
        when judgments.closer is null then 'Failed'
        when judgments.is_correct then 'Right'
        when not judgments.is_correct then 'Wrong'
        else 'No label'
    end as outcome,
    concat_ws(
        '; ',
        'chose ' || judgments.closer,
        nullif(judgments.status, 'valid'),
        case when judgments.is_weak then 'weak' end,
        case
            when judgments.closer != judgments.first_closer
                then 'review overturned ' || judgments.first_closer
        end,
        format('{:.0f}% of ballots', 100 * judgments.agreement)
    ) as detail,
    judgments.closer is not null as has_verdict,
    judgments.status in ('valid', 'review_pending', 'review_failed') as expects_verdict,
    case when judgments.is_routed is not true then judgments.first_closer end as unreviewed_closer,
    judgments.closer = judgments.label as equals_label
from {{ ref('judgments') }} as judgments
-- Left join: validation must see a judgment whose triple is missing.
left join {{ ref('triples') }} as triples using (study, triple_row)
