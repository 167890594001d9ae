{{ config(materialized='view') }}

with nearest_counts as (
    select
        runs.study,
        runs.model,
        runs.instruction,
        picks.constraint_id,
        count(picks.text) as n_nearest
    from {{ ref('nearest_selections') }} as picks
    inner join {{ ref('runs') }} as runs using (study, run_id)
    group by all
),

counts as (
    select
        counts.*,
        constraints.ordinal,
        coalesce(nearest_counts.n_nearest, 0) as n_nearest,
        sum(counts.observed) over (partition by counts.study, counts.model, counts.instruction)
            as cell_picks
    from {{ ref('constraint_counts') }} as counts
    inner join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
    left join nearest_counts using (study, model, instruction, constraint_id)
)

select
    study,
    model,
    instruction,
    ordinal,
    constraint_id,
    element,
    category,
    n_runs,
    observed,
    expected,
    (observed + 0.5::double) / (expected + 0.5) as obs_exp,
    observed / cell_picks as share_observed,
    expected / cell_picks as share_expected,
    (observed - expected) / cell_picks as share_difference,
    case sign(round(observed - expected, 9)) when 1 then 'over' when -1 then 'under' end
        as direction,
    -- A category's only constraint has p = 1, so the paper's rule of p <= 0.05 never applies.
    count(*) over stratum = 1 as is_degenerate,
    n_nearest,
    sum(n_nearest) over stratum / count(*) over stratum as mean_nearest
from counts
window stratum as (partition by study, model, instruction, element, category)
