with recursive fields as (
    select
        arm_id,
        null::text as parent,
        '' as name,
        []::integer[] as index_path,
        true as is_required,
        json_object('items', response_schema::json) as definition
    from {{ ref('stg_arms') }}
    where
        response_schema is not null
        and not list_contains({{ list_tasks_with_custom_parser() }}, task)

    union all

    select
        fields.arm_id,
        fields.name as parent,
        field.key as name,
        list_append(fields.index_path, field.id::integer) as index_path,
        list_contains(fields.definition ->> '$.items.required[*]', field.key) as is_required,
        field.value as definition
    from fields
    cross join json_each(fields.definition, '$.items.properties') as field
)

select
    arm_id,
    parent,
    name,
    row_number() over (partition by arm_id order by index_path)::integer as field_index,
    count(*) over (partition by arm_id, parent) = 1 as is_only_field,
    is_required,
    definition ->> 'type' as json_type_name,
    definition ->> '$.items.type' as item_type,
    definition ->> '$.enum[*]' as enum_values,
    -- Some providers reject numeric bounds, so scores in [0, 1] are stored without them.
    json_type_name = 'number' and not list_has_any(json_keys(definition), ['minimum', 'maximum'])
        as is_score,
    if(is_score, 0, (definition ->> 'minimum')::double) as minimum,
    if(is_score, 1, (definition ->> 'maximum')::double) as maximum,
    coalesce((definition ->> 'minItems')::integer, 1) as min_items,
    (definition ->> 'maxItems')::integer as max_items
from fields
where parent is not null
