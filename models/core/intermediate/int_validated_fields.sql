{{ config(materialized='incremental', pre_hook='{{ load_patterns() }}') }}

with schemas as (
    select
        schema_fields.arm_id,
        schema_fields.parent,
        list(lower(schema_fields.name)) as field_names,
        list(schema_fields) as schema_fields
    from {{ ref('int_schema_fields') }} as schema_fields
    group by schema_fields.arm_id, schema_fields.parent
),

objects as (
    select
        objects.* exclude (object),
        schemas.schema_fields,
        {{ parse_field_map('objects.object') }} as field_map,
        -- A field outside the schema may contradict one that is in it.
        len(list_filter(
            map_keys(field_map),
            lambda name: not list_contains(schemas.field_names, name)
            and not regexp_full_match(name, {{ expand_pattern('<remark>') }})
        )) > 0 as has_unknown_field
    from {{ ref('int_response_objects') }} as objects
    inner join schemas using (arm_id, parent)
    where {{ is_in_current_build('objects.build_id') }}
),

fields as (
    select
        attempt_id,
        item_index,
        build_id,
        has_unknown_field,
        field_map is not null as is_object,
        unnest(
            list_transform(schema_fields, lambda field: struct_insert(
                field,
                node := field_map[lower(field['name'])],
                is_present := map_contains(field_map, lower(field['name']))
            )),
            max_depth := 2
        )
    from objects
),

typed as (
    select
        *,
        node ->> '$' as raw_value,
        lower(trim(raw_value)) as normalized_value,
        list_transform(enum_values, lambda choice: lower(choice)) as lowercase_enum_values,
        coalesce(
            list_position(lowercase_enum_values, normalized_value),
            list_position(
                lowercase_enum_values,
                regexp_replace(normalized_value, {{ expand_pattern('^<choice_label>[ _]') }}, '')
            )
        ) as enum_index,
        len(enum_values) > 0 as is_choice,
        case when json_type_name in ('number', 'integer') then try_cast(raw_value as double) end
            as number,
        -- Null if the value does not have the declared type.
        case
            when is_choice then enum_values[enum_index]
            when json_type_name = 'number' and isfinite(number) then raw_value
            when json_type_name = 'integer' and isfinite(number) and number = floor(number)
                then raw_value
            when json_type_name = 'boolean' and normalized_value in ('true', 'false')
                then normalized_value
            when json_type_name = 'string' and json_type(node) = 'VARCHAR' then raw_value
            -- Some models return null for an empty string.
            when json_type_name = 'string' and is_present and raw_value is null then ''
            when
                json_type_name = 'array' and json_type(node) = 'ARRAY'
                and json_array_length(node) between min_items and coalesce(max_items, 1e9)
                and list_has_all(
                    case item_type
                        when 'object' then ['OBJECT']
                        when 'boolean' then ['BOOLEAN']
                        when 'integer' then ['BIGINT', 'UBIGINT']
                        when 'number' then ['BIGINT', 'UBIGINT', 'DOUBLE']
                        else ['VARCHAR']
                    end,
                    json_type(node, '$[*]')
                )
                then if(item_type = 'object', '', raw_value)
        end as value
    from fields
)

select
    attempt_id,
    parent,
    name,
    item_index,
    field_index,
    value,
    number,
    is_choice,
    coalesce(item_type = 'object', false) as is_object_array,
    case
        when not is_object then 'unparseable'
        when value is null and raw_value is null then if(is_required, 'missing_field', null)
        when value is null then 'invalid_value'
        when number < minimum or number > maximum then 'out_of_range'
    end as error,
    has_unknown_field,
    build_id
from typed
