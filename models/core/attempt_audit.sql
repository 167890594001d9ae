{{ config(materialized='view') }}

select
    attempts.attempt_id,
    arms.study,
    requests.request_id is not null and responses.attempt_id is not null as is_read
from {{ ref('stg_attempts') }} as attempts
inner join {{ ref('arms') }} as arms on attempts.arm_id = arms.arm_id
left join {{ ref('responses') }} as responses on attempts.attempt_id = responses.attempt_id
left join {{ ref('stg_requests') }} as requests on responses.request_id = requests.request_id
