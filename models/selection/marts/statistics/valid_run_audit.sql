{{ config(materialized='view') }}

-- Recounted from the public marts, independently of the models that set the run status.
with picks as (
    select
        selections.run_id,
        count(*) as selections,
        count(distinct constraints.ordinal) as distinct_selections,
        count(*) filter (
            list_position(requests.options, constraints.ordinal) is null
            or selections.list_position != list_position(requests.options, constraints.ordinal)
        ) as misplaced
    from {{ ref('selections') }} as selections
    left join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
    left join {{ ref('stg_requests') }} as requests
        on selections.run_id = requests.request_id
    group by selections.run_id
),

elements as (
    select
        run_id,
        min(picks) as fewest_in_an_element,
        max(picks) as most_in_an_element,
        sum(picks)::bigint as counted
    from {{ ref('run_elements') }}
    group by run_id
)

select
    runs.run_id,
    runs.study,
    runs.read_method,
    runs.budget,
    runs.quota,
    runs.n_picks,
    coalesce(picks.selections, 0) as selections,
    coalesce(picks.distinct_selections, 0) as distinct_selections,
    coalesce(picks.misplaced, 0) as misplaced,
    elements.fewest_in_an_element,
    elements.most_in_an_element,
    coalesce(elements.counted, -1) as counted
from {{ ref('runs') }} as runs
left join picks using (run_id)
left join elements using (run_id)
where runs.status = 'valid'
