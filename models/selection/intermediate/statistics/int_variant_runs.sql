{{ config(materialized='view') }}

with runs as (
    select * from {{ ref('runs') }}
    where condition = '2-2' and not has_decoder_bias
    -- Human runs have no variants.
    qualify not is_person and stage = max(stage) filter (is_baseline) over (partition by study)
),

elements as (
    select
        library_id,
        element,
        min(ordinal) as element_ordinal
    from {{ ref('constraints') }}
    group by all
)

select
    runs.study,
    runs.run_id,
    runs.variant,
    runs.model,
    runs.instruction,
    runs.replication,
    runs.status,
    runs.answer_format,
    runs.is_person,
    list(run_elements.picks order by elements.element_ordinal)
    filter (runs.status = 'valid') as element_picks
from runs
inner join elements using (library_id)
left join {{ ref('run_elements') }} as run_elements using (run_id, element)
group by all
