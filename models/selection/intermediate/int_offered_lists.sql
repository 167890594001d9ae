{{ config(materialized='view') }}

select
    request_id,
    options,
    -- Answers imported from elsewhere may come without the order they were shown in.
    coalesce(inputs ->> 'order', '') != 'unknown' as has_order
from {{ ref('stg_requests') }}
where options is not null
