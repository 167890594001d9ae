{{ config(materialized='view') }}

select
    studies.study,
    constraints.ordinal,
    constraints.constraint_id,
    constraints.element,
    constraints.category,
    constraints.text,
    categories.category_number,
    categories.supply
from {{ ref('constraints') }} as constraints
inner join {{ ref('studies') }} as studies using (library_id)
inner join {{ ref('numbered_categories') }} as categories using (library_id, element, category)
