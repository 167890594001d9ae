{{ config(materialized='view') }}

select
    runs.study,
    runs.run_number,
    categories.category_number,
    counts.picks
from {{ ref('run_categories') }} as counts
inner join {{ ref('numbered_runs') }} as runs using (run_id)
inner join {{ ref('numbered_categories') }} as categories using (library_id, element, category)
where counts.picks > 0
