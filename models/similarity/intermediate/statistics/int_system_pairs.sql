{{ config(materialized='view') }}

-- Inlined, so that a filter on study reaches the scan of judgments.
with scored as not materialized (
    select
        study,
        model,
        method,
        -- The self-join is quadratic in systems, so it compares and groups by an integer.
        dense_rank() over (partition by study order by model, method) as system_index,
        triple_row,
        is_correct
    from {{ ref('judgments') }}
    where is_correct is not null
),

systems as not materialized (
    select distinct
        study,
        system_index,
        model,
        method
    from scored
),

pairs as (
    select
        scored_a.study,
        scored_a.system_index as index_a,
        scored_b.system_index as index_b,
        count(*) as n,
        count(*) filter (scored_a.is_correct > scored_b.is_correct) as only_a,
        count(*) filter (scored_a.is_correct < scored_b.is_correct) as only_b
    from scored as scored_a
    inner join scored as scored_b using (study, triple_row)
    where scored_a.system_index < scored_b.system_index
    group by all
)

select
    pairs.study,
    system_a.model as model_a,
    system_a.method as method_a,
    system_b.model as model_b,
    system_b.method as method_b,
    pairs.n,
    pairs.only_a,
    pairs.only_b,
    (pairs.only_a - pairs.only_b) / pairs.n as difference
from pairs
inner join systems as system_a
    on pairs.study = system_a.study and pairs.index_a = system_a.system_index
inner join systems as system_b
    on pairs.study = system_b.study and pairs.index_b = system_b.system_index
