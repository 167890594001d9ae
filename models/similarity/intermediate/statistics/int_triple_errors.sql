{{ config(materialized='view') }}

with ranks as (
    select
        study,
        triple_row,
        row_number() over (
            partition by study order by count(*) filter (not is_correct) desc, triple_row asc
        ) as error_rank,
        count(*) over (partition by study) as triple_count
    from {{ ref('judgments') }}
    where status not in ('pending', 'missing_text')
    group by study, triple_row
)

select
    ranks.study,
    ranks.error_rank,
    ranks.triple_row,
    ranks.triple_count,
    coalesce(triples.label, 'missing') as label,
    anchors.content as anchor_text,
    stories_a.content as text_a,
    stories_b.content as text_b
from ranks
inner join {{ ref('triples') }} as triples using (study, triple_row)
inner join {{ ref('documents') }} as anchors on triples.anchor_id = anchors.document_id
inner join {{ ref('documents') }} as stories_a on triples.a_id = stories_a.document_id
inner join {{ ref('documents') }} as stories_b on triples.b_id = stories_b.document_id
