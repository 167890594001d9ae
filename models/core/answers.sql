{{ config(materialized='incremental') }}

with validations as (
    select
        attempt_id,
        list(distinct error) filter (error is not null) as errors,
        bool_or(has_unknown_field) as has_unknown_field
    from {{ ref('int_validated_fields') }}
    where {{ is_in_current_build() }}
    group by attempt_id
),

parse_methods as (
    select
        attempt_id,
        read_method
    from {{ ref('int_response_objects') }}
    where item_index is null and {{ is_in_current_build() }}
)

select
    responses.attempt_id,
    responses.request_id,
    responses.arm_id,
    responses.started_at,
    responses.failure is null as is_answer,
    responses.served_model,
    parse_methods.read_method,
    case
        when responses.fault is not null then responses.fault
        when validations.errors is null and not validations.has_unknown_field then 'valid'
        -- A validation error in a repaired response may have been introduced by the repair.
        when parse_methods.read_method = 'repaired' then 'unparseable'
        else coalesce(
            list_filter(
                ['unparseable', 'missing_field', 'invalid_value', 'out_of_range'],
                lambda error: list_contains(validations.errors, error)
            )[1],
            'unparseable'
        )
    end as status,
    responses.build_id
from {{ ref('responses') }} as responses
left join parse_methods using (attempt_id)
left join validations using (attempt_id)
where
    responses.arm_id in (select fields.arm_id from {{ ref('int_schema_fields') }} as fields)
    and {{ is_in_current_build('responses.build_id') }}
