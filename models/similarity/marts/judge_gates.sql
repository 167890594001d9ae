with steps as (
    select distinct
        judge_arms.study,
        judge_arms.step,
        judge_arms.is_synthetic,
        list_transform(
            list_filter(
                json_keys(arms.response_schema, 'properties'),
                lambda name: ends_with(name, '_sim_a')
            ),
            lambda name: left(name, -6)
        ) as aspects
    from {{ ref('int_judge_arms') }} as judge_arms
    inner join {{ ref('arms') }} as arms using (arm_id)
    where judge_arms.is_scored
),

settings as (
    select
        steps.*,
        coalesce(studies.definition -> ('/custom/' || steps.step), studies.definition -> 'gate')
            as gate
    from steps
    inner join {{ ref('studies') }} as studies using (study)
    where len(steps.aspects) > 0
)

select
    study,
    step,
    aspects,
    list_transform(aspects, lambda aspect: coalesce(
        gate ->> ('/weights/' || aspect), gate ->> (aspect || '_weight'), '1'
    )::decimal(9, 6)) as weights,
    list_sum(weights)::decimal(9, 6) as total_weight,
    (gate ->> 'min_margin')::decimal(9, 6) as min_margin,
    (gate ->> 'min_aspect_margin')::decimal(9, 6) as min_aspect_margin,
    (gate ->> 'none_limit')::integer as none_limit,
    (gate ->> 'use_swap')::boolean as use_swap,
    is_synthetic
from settings
