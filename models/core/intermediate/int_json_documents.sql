{{ config(materialized='view') }}

select
    attempt_id,
    request_id,
    arm_id,
    'direct' as read_method,
    case when {{ is_within_size_limit('text') }} then text end as document,
    true as is_closed,
    is_finished,
    '' as prefix,
    '' as suffix,
    true as is_final,
    null::text as short_text,
    build_id
from {{ ref('responses') }}
where fault is null and is_json

union all

select
    attempt_id,
    request_id,
    arm_id,
    read_method,
    document,
    is_closed,
    is_finished,
    prefix,
    suffix,
    is_final,
    short_text,
    build_id
from {{ ref('int_extracted_json') }}
