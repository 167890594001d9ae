with runs as (
    select * from {{ ref('runs') }}
    where is_baseline and status = 'valid'
),

cells as (
    select
        study,
        library_id,
        model,
        instruction,
        is_synthetic,
        count(*) as n_runs
    from runs
    group by all
),

pick_counts as (
    select
        runs.study,
        runs.model,
        runs.instruction,
        selections.constraint_id,
        count(*) as picks
    from {{ ref('selections') }} as selections
    inner join runs using (run_id)
    group by all
)

select
    cells.study,
    cells.library_id,
    cells.model,
    cells.instruction,
    constraints.constraint_id,
    constraints.element,
    constraints.category,
    cells.n_runs,
    coalesce(pick_counts.picks, 0) as observed,
    sum(coalesce(pick_counts.picks, 0)) over stratum / count(*) over stratum as expected,
    cells.is_synthetic
from cells
inner join {{ ref('constraints') }} as constraints using (library_id)
left join pick_counts using (study, model, instruction, constraint_id)
window stratum as (
    partition by
        cells.study, cells.model, cells.instruction, constraints.element, constraints.category
)
