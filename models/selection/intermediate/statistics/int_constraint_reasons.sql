{{ config(materialized='view') }}

with runs as (
    select * from {{ ref('runs') }}
    where status = 'valid' and variant = 'default' and not has_decoder_bias
    -- The baseline, so that picks agree with the constraint tests. All runs if there is none.
    qualify is_baseline or not bool_or(is_baseline) over (partition by study)
),

pick_counts as (
    select
        runs.study,
        runs.model,
        runs.library_id,
        selections.constraint_id,
        bool_or(runs.is_baseline) as is_baseline,
        count(*) as picks,
        count(*) filter (selections.reason != '') as n_reasons,
        coalesce(sum(strlen(selections.reason) + 30), 0)::bigint as reason_bytes,
        min_by(
            [runs.instruction, selections.reason], hash(runs.run_id, selections.constraint_id), 500
        ) filter (selections.reason != '') as quotes
    from {{ ref('selections') }} as selections
    inner join runs using (run_id, library_id)
    group by all
),

axes as (
    select
        library_id,
        constraint_id,
        list(axis order by axis) as names
    from {{ ref('constraint_axes') }}
    group by all
)

select
    pick_counts.study,
    pick_counts.model,
    constraints.ordinal,
    constraints.constraint_id,
    constraints.element,
    constraints.category,
    constraints.text,
    coalesce(axes.names, []) as axes,
    pick_counts.is_baseline,
    pick_counts.picks,
    pick_counts.n_reasons,
    pick_counts.reason_bytes,
    coalesce(pick_counts.quotes, []) as quotes
from pick_counts
inner join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
left join axes using (library_id, constraint_id)
