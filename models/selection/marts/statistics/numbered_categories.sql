{{ config(materialized='view') }}

select
    library_id,
    element,
    category,
    count(*)::integer as supply,
    row_number() over (partition by library_id order by min(ordinal))::integer
    - 1 as category_number
from {{ ref('constraints') }}
group by library_id, element, category
