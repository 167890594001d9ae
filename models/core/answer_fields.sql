{{ config(materialized='incremental') }}

select
    fields.attempt_id,
    answers.request_id,
    answers.arm_id,
    concat_ws('.', nullif(fields.parent, ''), fields.name) as path,
    fields.name,
    fields.item_index as item,
    fields.field_index as place,
    fields.value,
    fields.number,
    fields.is_choice,
    fields.build_id
from {{ ref('int_validated_fields') }} as fields
inner join {{ ref('answers') }} as answers using (attempt_id)
where
    answers.status = 'valid'
    and fields.value is not null
    and not fields.is_object_array
    and {{ is_in_current_build('fields.build_id') }}
