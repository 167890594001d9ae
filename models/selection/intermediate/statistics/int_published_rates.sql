{{ config(materialized='view') }}

with published_constraints as (
    select distinct
        element,
        category,
        text
    from {{ ref('constraint_library') }}
),

study_constraints as (
    select distinct
        study,
        element,
        category,
        text
    from {{ ref('int_study_constraints') }}
),

matching_studies as (
    select study_constraints.study
    from study_constraints
    left join published_constraints as matches using (element, category, text)
    group by study_constraints.study
    having
        count(*) = count(matches.text)
        and count(*) = (select count(*) from published_constraints)
),

rates as (
    select
        element,
        category,
        rate_ratio as published,
        -- The baseline is the only group without an interval.
        first(coalesce(category, element) order by ci_low nulls first)
            over (partition by case when category is not null then element end) as baseline
    from {{ ref('published_rates') }}
)

select
    matching_studies.study,
    rates.*
from matching_studies
cross join rates
