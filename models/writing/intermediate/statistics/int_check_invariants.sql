{{ config(materialized='view') }}

select
    checks.story_id || ' ' || checks.judge as story_and_judge,
    checks.study,
    stories.status = 'valid' as is_story_valid,
    count(*) = count(distinct checks.constraint_id) as has_unique_constraints,
    bool_and(
        checks.is_assigned = list_contains(coalesce(stories.assigned, []), checks.constraint_id)
    ) as has_correct_assigned_flags,
    countif(checks.is_assigned) = coalesce(any_value(len(stories.assigned)), 0)
        as has_all_assigned_checks,
    bool_and((checks.holds is not null) = (checks.status in ('valid', 'unsupported')))
        as has_verdicts_iff_parsed,
    bool_and(checks.holds is not true or (checks.said_yes and checks.evidence != '') is true)
        as has_evidence,
    bool_and((checks.status = 'unsupported') = ((checks.said_yes and not checks.holds) is true))
        as has_correct_unsupported_statuses
from {{ ref('checks') }} as checks
inner join {{ ref('stories') }} as stories using (study, story_id)
group by checks.study, checks.story_id, checks.judge, stories.status
