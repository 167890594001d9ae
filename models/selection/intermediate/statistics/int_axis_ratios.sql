{{ config(materialized='view') }}

with models as (
    select distinct
        study,
        model
    from {{ ref('int_run_summaries') }}
    where not is_separate_human
),

pick_totals as (
    select
        study,
        sum(observed) as n_picks
    from {{ ref('constraint_counts') }}
    semi join models using (study, model)
    group by study
),

weights as (
    select
        study,
        element,
        category,
        dimension,
        code,
        axis,
        max(n_constraints) as n_constraints,
        -- Floats are summed in a fixed order so that results are reproducible.
        fsum(observed order by model, instruction) as observed_weight,
        fsum(expected order by model, instruction) as expected_weight
    from {{ ref('axis_counts') }}
    semi join models using (study, model)
    group by all
),

ratios as (
    select
        weights.*,
        (observed_weight + 0.5) / (expected_weight + 0.5) as obs_exp,
        observed_weight / n_picks as share_observed,
        expected_weight / n_picks as share_expected,
        case sign(round(observed_weight - expected_weight, 9))
            when 1 then 'over'
            when -1 then 'under'
        end as direction
    from weights
    inner join pick_totals using (study)
)

select
    *,
    case
        when direction is not null then row_number() over (
            partition by study, direction
            order by round(least(obs_exp, 1 / obs_exp), 9), element, category, dimension, code, axis
        )
    end as rank
from ratios
