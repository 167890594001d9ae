{{ config(materialized='view') }}

with verdicts as (
    select
        study,
        writer,
        story_id,
        constraint_id,
        condition = 'free' as is_free,
        is_assigned,
        avg(holds::int) as verdict
    from {{ ref('checks') }}
    where holds is not null
    group by all
),

rates as (
    select
        study,
        writer,
        constraint_id,
        count(*) filter (is_free) as n_free,
        favg(verdict) filter (is_free) as free_rate,
        count(*) filter (is_assigned) as n_assigned,
        favg(verdict) filter (is_assigned) as assigned_rate,
        count(*) filter (not is_free and not is_assigned) as n_unassigned,
        favg(verdict) filter (not is_free and not is_assigned) as unassigned_rate
    from verdicts
    group by all
),

libraries as (
    select distinct
        study,
        library_id
    from {{ ref('int_writing_arms') }}
)

select
    rates.*,
    rates.assigned_rate - rates.unassigned_rate as lift,
    constraints.ordinal,
    constraints.element,
    constraints.category,
    constraints.text
from rates
inner join libraries using (study)
inner join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
