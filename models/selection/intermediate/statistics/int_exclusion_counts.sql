{{ config(materialized='view') }}

with runs as (
    select * from {{ ref('runs') }}
    where variant = 'default'
),

elements as (
    select
        library_id,
        element,
        min(ordinal) as element_ordinal
    from {{ ref('constraints') }}
    group by all
),

causes as (
    select
        study,
        model,
        1 as sample_number,
        case
            when status != 'valid' then status
            when has_decoder_bias then 'decoder_bias'
            else 'used'
        end as cause,
        null as element_ordinal,
        null as element
    from runs
    where is_baseline or (has_decoder_bias and condition = '2-2')
    union all
    select
        runs.study,
        runs.model,
        2 as sample_number,
        case when run_elements.picks > 0 then 'used' else 'no_picks' end as cause,
        elements.element_ordinal,
        elements.element
    from runs
    inner join {{ ref('run_elements') }} as run_elements using (run_id)
    inner join elements using (library_id, element)
    where runs.is_baseline and runs.status = 'valid' and not runs.has_decoder_bias
    union all
    select
        runs.study,
        runs.model,
        3 as sample_number,
        contrast_runs.cause,
        null as element_ordinal,
        null as element
    from runs
    inner join {{ ref('contrast_runs') }} as contrast_runs using (study, run_id)
    union all
    select
        runs.study,
        runs.model,
        4 as sample_number,
        position_runs.cause,
        null as element_ordinal,
        null as element
    from runs
    inner join {{ ref('position_runs') }} as position_runs using (study, run_id)
)

select
    study,
    sample_number,
    list_extract(['composition', 'categories', 'conditions', 'position'], sample_number) as sample,
    element_ordinal,
    element,
    model,
    cause,
    count(*) as n_runs
from causes
group by all
