select
    request_id,
    arm_id,
    unit,
    options,
    inputs,
    parent_attempt_id,
    prompt_chars,
    prompt_words
from {{ source('raw', 'requests') }}
where {{ is_request_retained() }}
