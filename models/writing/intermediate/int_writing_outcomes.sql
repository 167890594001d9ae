{% set refusal_pattern = (
    "(?i)^\\W*(?:(?:I(?:.m| am) )?sorry|I apologi[sz]e)?\\W*(?:but )?"
    "I(?: can.?t| cannot| won.t| will not|(?:.m| am) (?:unable|not able) to) "
    "(?:help (?:with|you)|assist|comply|fulfil+|provide|write|create|generate|produce)\\b"
) %}
{% set vector = "(responses.text -> 'embedding')::float[]" %}

with numbers as (
    select
        attempt_id,
        list_sort(list(number)) as numbers
    from {{ ref('answer_fields') }}
    where path = 'checks.number'
    group by attempt_id
),

classified as (
    select
        responses.attempt_id,
        responses.request_id,
        responses.arm_id,
        responses.started_at,
        responses.served_model,
        answers.read_method,
        responses.failure is null as is_answer,
        case
            when responses.fault is not null then responses.fault
            when answers.status != 'valid' then answers.status
            when arms.step = 'check'
                then if(
                    numbers.numbers = range(1, len(requests.options) + 1), 'valid', 'wrong_numbers'
                )
            when arms.step = 'embedding'
                then if(
                    try(list_dot_product({{ vector }}, {{ vector }})) between 1e-9 and 1e9,
                    'valid',
                    'invalid_value'
                )
            -- Prose has no closing bracket, so only the finish reason shows that it is complete.
            when not responses.is_finished then 'unfinished'
            when
                not arms.is_imported and length(responses.text) < 400
                and regexp_matches(responses.text, '{{ refusal_pattern }}')
                then 'refused'
            else 'valid'
        end as outcome,
        -- For choosing the deciding attempt, these story outcomes are as final as a valid one.
        if(
            arms.step = 'story' and outcome in ('refused', 'truncated', 'empty', 'unfinished'),
            'valid',
            outcome
        ) as status
    from {{ ref('responses') }} as responses
    inner join {{ ref('int_writing_arms') }} as arms using (arm_id)
    inner join {{ ref('stg_requests') }} as requests using (request_id)
    left join {{ ref('answers') }} as answers using (attempt_id)
    left join numbers using (attempt_id)
)

select
    request_id,
    arm_id,
    outcome as status,
    attempts,
    answers,
    attempt_id,
    served_model,
    read_method
from ({{ select_deciding_attempts('classified', 'request_id') }})
