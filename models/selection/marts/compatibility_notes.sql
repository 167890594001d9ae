{{ config(materialized='view') }}

select
    runs.run_id,
    responses.compatibility,
    runs.status as run_status,
    runs.is_synthetic
from {{ ref('int_selection_responses') }} as responses
inner join {{ ref('runs') }} as runs using (attempt_id)
where responses.compatibility is not null
