select
    attempt_id,
    request_id,
    created_at,
    is_paid,
    reserved_input_tokens,
    reserved_output_tokens,
    reserved_usd,
    batch_id,
    {{ extract_arm_id() }} as arm_id
from {{ source('raw', 'intents') }}
where {{ is_request_retained() }}
