-- The normalized mapping must reproduce the published codes exactly, and each must be defined.
with published as (
    select
        lower(element) || '_' || lpad(number::varchar, 2, '0') as constraint_id,
        replace(axis_codes, '|', '') as codes
    from {{ ref('constraint_library') }}
),

mapped as (
    select
        constraint_axes.constraint_id,
        string_agg(axes.code, '' order by constraint_axes.rowid) as codes
    from {{ ref('library_constraint_axes') }} as constraint_axes
    inner join {{ ref('library_axes') }} as axes using (category, dimension, code)
    group by constraint_axes.constraint_id
)

select constraint_id
from published
full join mapped using (constraint_id)
where published.codes is distinct from mapped.codes
