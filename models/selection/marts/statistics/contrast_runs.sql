{{ config(materialized='view') }}

with library_sizes as (
    select
        library_id,
        count(*) as n_constraints
    from {{ ref('constraints') }}
    group by library_id
)

-- A unit is a replication. If each run offers one element, all of the unit's runs are needed to
-- cover the library and to give its shares the same denominator as in the other conditions.
select
    runs.study,
    runs.run_id,
    min(runs.run_id) over unit as unit_id,
    case
        when runs.status != 'valid' then runs.status
        when runs.has_decoder_bias then 'decoder_bias'
        -- A shift is a mean over models. Human runs are included only in all-human studies.
        when runs.is_person and not bool_and(runs.is_person) over (partition by runs.study)
            then 'person'
        when sum((runs.status = 'valid')::int * runs.n_offered) over unit < sizes.n_constraints
            then 'incomplete_replication'
        when sum(runs.n_matched) over unit = 0 then 'no_picks'
        else 'used'
    end as cause
from {{ ref('runs') }} as runs
inner join library_sizes as sizes using (library_id)
where runs.variant = 'default' and runs.stage = 1
window unit as (
    partition by runs.study, runs.model, runs.instruction, runs.condition, runs.replication
)
