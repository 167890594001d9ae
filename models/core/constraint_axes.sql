with axes as (
    select
        library_id,
        constraint_id,
        element,
        category,
        unnest(axes, recursive := true)
    from {{ ref('constraints') }}
)

select
    library_id,
    constraint_id,
    element,
    category,
    dimension,
    code,
    name as axis,
    -- A pick is split equally among its dimensions, and a dimension among its values.
    1 / count(distinct dimension) over (partition by library_id, constraint_id)
    / count(*) over (partition by library_id, constraint_id, dimension) as weight
from axes
