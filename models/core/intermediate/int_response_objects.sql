{{ config(materialized='incremental', pre_hook='{{ load_patterns() }}') }}

{% set plain_enum_pattern = '^[\\s*"\'`]*((?:<choice_label> )?\\w+)[\\s*"\'`.]*$' %}
{% set wrapper_pattern = '^\\s*(?:\\[|\\{\\s*"(?:<wrapper>[_ ]?)+"\\s*:)\\s*\\{' %}

with arms as (
    select
        arm_id,
        any_value(name) filter (is_only_field and len(enum_values) > 0) as single_enum_field,
        any_value(name) filter (is_only_field and json_type_name = 'array') as single_array_field
    from {{ ref('int_schema_fields') }}
    where parent = ''
    group by arm_id
),

candidates as (
    select
        arms.* exclude (arm_id),
        documents.attempt_id,
        documents.arm_id,
        documents.build_id,
        -- If the schema has only one enum field, a response may be just its value, without JSON.
        case
            when documents.is_finished and arms.single_enum_field is not null
                then nullif(regexp_extract(
                    documents.short_text, {{ expand_pattern(plain_enum_pattern) }}, 1
                ), '')
        end as plain_enum_value,
        if(plain_enum_value is null, documents.read_method, 'extracted') as read_method,
        -- These responses have no count to validate, so trailing prose may be a second verdict.
        case when documents.is_closed and documents.is_final then documents.document end
            as complete_json
    from {{ ref('int_json_documents') }} as documents
    inner join arms using (arm_id)
    where {{ is_in_current_build('documents.build_id') }}
),

unwrapped as (
    select
        *,
        regexp_matches(complete_json, {{ expand_pattern(wrapper_pattern) }}) as may_be_wrapped,
        case when may_be_wrapped then (complete_json -> '$[*]') || (complete_json -> '$.*') end
            as children,
        case
            when plain_enum_value is not null then json_object(single_enum_field, plain_enum_value)
            when single_array_field is not null and json_type(complete_json) = 'ARRAY'
                then json_object(single_array_field, complete_json::json)
            when len(children) = 1 then children[1]
            else complete_json
        end as object
    from candidates
),

object_arrays as (
    select
        unwrapped.attempt_id,
        unwrapped.arm_id,
        unwrapped.build_id,
        unwrapped.read_method,
        fields.name as parent,
        {{ parse_field_map('unwrapped.object') }}[lower(fields.name)] -> '$[*]' as objects
    from unwrapped
    inner join {{ ref('int_schema_fields') }} as fields using (arm_id)
    where fields.item_type = 'object'
)

select
    attempt_id,
    arm_id,
    read_method,
    '' as parent,
    null::integer as item_index,
    object,
    build_id
from unwrapped

union all

select
    attempt_id,
    arm_id,
    read_method,
    parent,
    generate_subscripts(objects, 1)::integer as item_index,
    unnest(objects) as object,
    build_id
from object_arrays
