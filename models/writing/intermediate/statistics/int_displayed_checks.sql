{{ config(materialized='view') }}

with displayed_constraints as (
    select
        study,
        story_id,
        library_id,
        unnest(assigned) as constraint_id
    from {{ ref('stories') }}

    union

    select
        checks.study,
        checks.story_id,
        stories.library_id,
        checks.constraint_id
    from {{ ref('checks') }} as checks
    inner join {{ ref('stories') }} as stories using (study, story_id)
    where checks.said_yes
)

select
    displayed_constraints.study,
    displayed_constraints.story_id,
    constraints.ordinal,
    constraints.category,
    constraints.text,
    checks.judge,
    checks.status,
    -- Only an assigned constraint can be displayed without a check.
    coalesce(checks.is_assigned, true) as is_assigned,
    coalesce(checks.holds, false) as holds,
    coalesce(checks.is_echo, false) as is_echo,
    coalesce(checks.evidence, '') as evidence
from displayed_constraints
inner join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
left join {{ ref('checks') }} as checks using (study, story_id, constraint_id)
