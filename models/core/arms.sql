with planned as (
    select unnest(arms, recursive := true) from {{ ref('stg_plans') }}
    where is_current
)

select
    arms.arm_id,
    arms.study,
    arms.task,
    arms.model,
    arms.provider,
    arms.requested_model,
    arms.settings,
    arms.factors,
    arms.terms,
    arms.prompt_id,
    arms.system_prompt,
    arms.template,
    arms.response_schema,
    planned.arm_id is not null as is_planned,
    coalesce(planned.units, 0) as planned_calls,
    arms.is_synthetic
from {{ ref('stg_arms') }} as arms
left join planned using (arm_id)
