{{ config(materialized='view') }}

-- One pair per distinct triple, because further samples of a triple are not independent.
with pairs as (
    select distinct
        original.study,
        original.model,
        original.step as method,
        least(original.request_id, swapped.request_id) as pair_id,
        case
            when original.request_id is null or swapped.request_id is null then original.triple_row
        end as incomplete_triple_row,
        case
            when original.closer = swapped.closer then 'consistent'
            when original.closer < swapped.closer then 'first'
            when original.closer > swapped.closer then 'second'
        end as choice
    from {{ ref('judge_scores') }} as original
    inner join {{ ref('judge_scores') }} as swapped using (study, model, step, triple_row, sample)
    where original.sample = 1 and swapped.is_swapped and not original.is_swapped
)

select
    study,
    model,
    method,
    count(choice) as n,
    count(*) - count(choice) as n_excluded,
    count(*) filter (choice = 'consistent') as consistent,
    count(*) filter (choice = 'first') as always_first,
    count(*) filter (choice = 'second') as always_second,
    (always_first - always_second) / nullif(n, 0) as difference
from pairs
group by study, model, method
