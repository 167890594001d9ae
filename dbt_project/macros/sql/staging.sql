{# For staging models only. Downstream models use `stg_plans.is_current` and `arm_id`. #}

{% macro select_plans() -%}
    select
        *,
        row_number() over (partition by study order by planned_at desc, plan_id asc) = 1
            as is_current
    from {{ source('raw', 'plans') }}
{%- endmacro %}

{# `storyprobe remove` sets a flag in the study's current plan. Its rows stay in `raw`. #}
{% macro select_removed_studies() -%}
    select study from ({{ select_plans() }}) as all_plans
    where is_current and (definition ->> 'removed') = 'true'
{%- endmacro %}

{% macro extract_arm_id() -%}
    split_part(request_id, '-', 1)
{%- endmacro %}

{% macro is_request_retained() -%}
    {{ extract_arm_id() }} not in (
        select arm_id from {{ source('raw', 'arms') }}
        where study in ({{ select_removed_studies() }})
    )
{%- endmacro %}
