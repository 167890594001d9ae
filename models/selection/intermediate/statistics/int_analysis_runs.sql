{{ config(materialized='view') }}

select
    runs.study,
    runs.run_id,
    numbered_runs.run_number,
    runs.model,
    runs.instruction,
    runs.condition,
    runs.status,
    runs.is_baseline,
    runs.is_constrained,
    runs.is_person,
    runs.answer_format,
    runs.has_decoder_bias,
    coalesce(runs.answer_number = 1, false) as is_first_answer,
    contrast_runs.cause as contrast_cause,
    min(numbered_runs.run_number) over (partition by runs.study, contrast_runs.unit_id)
        as unit_number
from {{ ref('runs') }} as runs
inner join {{ ref('numbered_runs') }} as numbered_runs using (study, run_id)
left join {{ ref('contrast_runs') }} as contrast_runs using (study, run_id)
