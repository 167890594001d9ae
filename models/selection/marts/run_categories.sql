{{ config(materialized='incremental', pre_hook='{{ delete_changed_runs() }}') }}

with runs as (
    select * from {{ ref('runs') }}
    where
        status in ('valid', 'wrong_quota', 'wrong_count', 'duplicate_pick', 'unmatched_pick')
        and {{ is_in_current_build() }}
),

supply as (
    select
        library_id,
        element,
        category,
        count(*)::integer as supply
    from {{ ref('constraints') }}
    group by all
),

pick_counts as (
    select
        selections.run_id,
        constraints.element,
        constraints.category,
        count(*)::integer as picks
    from {{ ref('selections') }} as selections
    inner join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
    semi join runs using (run_id)
    group by all
)

select
    runs.run_id,
    supply.element,
    supply.category,
    coalesce(pick_counts.picks, 0) as picks,
    supply.supply,
    runs.status as run_status,
    runs.is_synthetic
from runs
inner join supply
    on
        runs.library_id = supply.library_id
        and (runs.offered_element is null or runs.offered_element = supply.element)
left join pick_counts
    on
        runs.run_id = pick_counts.run_id
        and supply.element = pick_counts.element
        and supply.category = pick_counts.category
