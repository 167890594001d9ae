{{ config(materialized='view') }}

with runs as (
    select
        study,
        run_id,
        model,
        instruction,
        (row_number() over (partition by study, model, instruction order by replication) - 1)
        % 20 as fold
    from {{ ref('runs') }}
    where is_baseline and status = 'valid'
)

select
    runs.study,
    runs.model,
    runs.instruction,
    runs.fold,
    selections.constraint_id,
    count(*)::integer as picks
from {{ ref('selections') }} as selections
inner join runs using (run_id)
group by all
