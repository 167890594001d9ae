{{ config(materialized='view') }}

select
    arms.arm_id,
    arms.study,
    arms.model,
    arms.step,
    triples.triple_row,
    orders.is_swapped,
    unnest(generate_series(1, arms.samples))::integer as sample,
    triples.copy_number,
    case when orders.is_swapped then triples.swapped_key else triples.key end as key,
    triples.anchor_id,
    case when orders.is_swapped then triples.b_id else triples.a_id end as first_id,
    case when orders.is_swapped then triples.a_id else triples.b_id end as second_id,
    triples.label
from {{ ref('int_judge_arms') }} as arms
inner join {{ ref('int_triples') }} as triples using (study)
inner join (values (false), (true)) as orders (is_swapped) on arms.swap or not orders.is_swapped
where
    arms.is_scored
    and split_part(arms.step, '+', -1) != 'review'
    and not starts_with(arms.step, 'extract_')
