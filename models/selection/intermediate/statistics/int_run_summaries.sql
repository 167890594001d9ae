{{ config(materialized='view') }}

with summaries as (
    select
        study,
        variant,
        model,
        instruction,
        condition,
        is_baseline,
        is_person,
        budget,
        library_id,
        max(n_offered) as n_offered,
        count(*) as n_runs,
        count(*) filter (status = 'valid') as n_valid,
        count(*) filter (status = 'pending') as n_pending,
        count(*) filter (answers > 1) as n_retried,
        count(*) filter (is_constrained and not has_decoder_bias and answers > 0) as n_constrained,
        count(*) filter (answer_format = 'numbers' and answers > 0) as n_numbered,
        count(*) filter (has_decoder_bias and answers > 0) as n_decoder_biased
    from {{ ref('runs') }}
    group by all
)

select
    *,
    -- If the baseline has only human runs, they are analyzed as if they were a model's.
    bool_or(is_baseline and n_valid > 0 and is_person) over (partition by study, model)
    and bool_or(is_baseline and n_valid > 0 and not is_person) over (partition by study)
        as is_separate_human
from summaries
