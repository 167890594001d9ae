{{ config(materialized='view') }}

with runs as (
    select * from {{ ref('runs') }}
    where run_id in (
        select run_id from {{ ref('position_runs') }}
        where cause = 'used'
    )
),

lists as (
    select
        study,
        model,
        n_offered as list_length,
        count(*) as n_runs,
        sum(n_matched * (n_offered - n_matched))::bigint as split_pairs,
        unnest(generate_series(1, n_offered)) as list_position
    from runs
    group by study, model, n_offered
),

pick_counts as (
    select
        runs.study,
        runs.model,
        runs.n_offered as list_length,
        selections.list_position,
        count(*) as picks
    from {{ ref('selections') }} as selections
    inner join runs using (run_id)
    group by all
)

select
    lists.study,
    lists.model,
    lists.list_length,
    lists.list_position,
    lists.n_runs,
    lists.split_pairs,
    coalesce(pick_counts.picks, 0) as picks
from lists
left join pick_counts using (study, model, list_length, list_position)
