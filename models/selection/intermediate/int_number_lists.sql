{{ config(materialized='incremental', pre_hook='{{ load_patterns() }}') }}

{% set number = '"?\\d+"?' %}
{% set array = '\\[\\s*(?:' ~ number ~ '(?:\\s*,\\s*' ~ number ~ ')*\\s*,?\\s*)?\\]' %}
{% set bracketed_list = '\\{\\s*["\'\']?\\w+["\'\']?\\s*:\\s*' ~ array ~ '\\s*\\}|' ~ array %}
{% set plain_list = '\\s*(?:[-*•] )?\\d+(?:[,;\\s]+(?:[-*•] )?\\d+)*\\.?\\s*' %}

with responses as (
    select
        responses.attempt_id,
        responses.request_id,
        responses.arm_id,
        responses.is_finished,
        responses.is_json,
        responses.build_id,
        arms.budget is null as is_free_budget,
        case
            when {{ is_within_size_limit('responses.text') }}
                then regexp_replace(responses.text, '```(?:\pL+)?', '', 'g')
        end as text
    from {{ ref('responses') }} as responses
    inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
    where
        arms.answer_format = 'numbers'
        and responses.fault is null
        and {{ is_in_current_build('responses.build_id') }}
),

-- Exactly one list is required: of two, one may be a draft or the rejected numbers.
located as (
    select
        *,
        regexp_extract_all(text, '{{ bracketed_list }}') as candidates,
        case
            when len(candidates) = 1 then candidates[1]
            -- Without a closing bracket, only the finish reason shows that the list is complete.
            when is_finished and regexp_full_match(text, '{{ plain_list }}') then text
        end as list_text
    from responses
),

split as (
    select
        *,
        left(text, instr(text, list_text) - 1) as prefix,
        substr(text, instr(text, list_text) + length(list_text)) as suffix,
        regexp_extract(list_text, '^\{\W*(\w+)', 1) as field_name,
        regexp_extract_all(list_text, '\d+') as numbers
    from located
)

select
    attempt_id,
    request_id,
    arm_id,
    case
        when is_json then 'direct'
        when list_text is not null then 'extracted'
    end as read_method,
    (
        regexp_full_match(field_name, {{ expand_pattern('(?:<wrapper>|numbers|_)*') }})
        and {{ is_plain_prose('prefix', 'suffix') }}
        and {{ is_sign_off('suffix') }}
        and not regexp_matches(suffix, '\d')
        -- With a free budget, no count reveals an additional pick in the prose.
        and not (
            is_free_budget and len(list_filter(
                regexp_extract_all(prefix, '\d+'), lambda number: number != len(numbers)::text
            )) > 0
        )
        and (len(numbers) > 0 or not regexp_matches(prefix || suffix, '\pL'))
    ) is true as is_parsed,
    if(is_parsed, numbers, []) as picks,
    build_id
from split
