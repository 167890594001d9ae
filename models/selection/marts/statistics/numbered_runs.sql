{{ config(materialized='view') }}

select
    study,
    run_id,
    library_id,
    model,
    instruction,
    condition,
    stage,
    replication,
    status,
    is_baseline,
    answer_number,
    row_number() over (
        partition by study
        order by model, instruction, condition, stage, replication, offered_element
    )::integer - 1 as run_number
from {{ ref('runs') }}
where variant = 'default'
