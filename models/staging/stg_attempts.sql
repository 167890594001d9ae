select
    rowid as row_number,
    attempt_id,
    request_id,
    started_at,
    finished_at,
    envelope,
    endpoint,
    sent,
    batch_id,
    http_status,
    failure,
    is_oversized,
    billed_input_tokens,
    billed_output_tokens,
    price,
    charged_usd,
    body,
    {{ extract_arm_id() }} as arm_id
from {{ source('raw', 'attempts') }}
where {{ is_request_retained() }}
