{{ config(materialized='incremental', pre_hook='{{ delete_changed_runs() }}') }}

select
    run_id,
    element,
    sum(picks)::integer as picks,
    sum(supply)::integer as supply,
    run_status,
    is_synthetic
from {{ ref('run_categories') }}
where
    run_id in (
        select runs.run_id from {{ ref('runs') }} as runs
        where {{ is_in_current_build('runs.build_id') }}
    )
group by all
