select
    counts.study,
    counts.library_id,
    counts.model,
    counts.instruction,
    axes.element,
    axes.category,
    axes.dimension,
    axes.code,
    axes.axis,
    count(*) as n_constraints,
    -- Floats are summed in a fixed order so that builds are reproducible.
    sum(counts.observed * axes.weight order by counts.constraint_id) as observed,
    sum(counts.expected * axes.weight order by counts.constraint_id) as expected,
    counts.is_synthetic
from {{ ref('constraint_counts') }} as counts
inner join {{ ref('constraint_axes') }} as axes using (library_id, constraint_id)
group by all
