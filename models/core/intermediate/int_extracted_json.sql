{{ config(
    materialized='incremental',
    pre_hook=['{{ enable_zstd_compression() }}', '{{ load_patterns() }}'],
    post_hook={'sql': '{{ reset_compression() }}', 'transaction': false}
) }}

{% set bracket_pattern = build_bracket_pattern() %}
{% set objects_pattern = '(?:' ~ build_bracket_pattern('{') ~ '[\\s,]*)*'
    ~ build_bracket_pattern('{') %}
{# Matches consecutive objects, an array followed by objects, any brackets, or an unclosed array. #}
{% set span_pattern = [
    objects_pattern,
    '\\[\\s*' ~ objects_pattern ~ '\\s*\\][\\s,]*' ~ objects_pattern,
    bracket_pattern,
    '\\[\\s*' ~ objects_pattern
] | join('|') %}
{# Matches a key with a value, but not a quoted format template whose values are ellipses. #}
{% set field_pattern = '[\\w"\'\'”]\\s*:\\s*(?:["\'\'“][^.…<]|[\\[{\\d-]|(?i:true|false|null))' %}

with texts as (
    select
        attempt_id,
        request_id,
        arm_id,
        is_finished,
        build_id,
        case
            when not {{ is_within_size_limit('text') }} then ''
            -- Double-encoded JSON.
            when starts_with(text, '"') and json_valid(text) then text ->> '$'
            else text
        end as text
    from {{ ref('responses') }}
    where fault is null and not is_json and {{ is_in_current_build() }}
),

-- Exactly one JSON span is required: of two, one may be a draft or a list of rejected items.
located as (
    select
        *,
        regexp_extract_all(text, '{{ span_pattern }}') as spans,
        list_filter(spans, lambda span: regexp_matches(span, '{{ field_pattern }}'))
            as spans_with_fields,
        case
            when len(spans_with_fields) > 0 then spans_with_fields
            else list_filter(spans, lambda span: regexp_matches(span, '^\[\s*["''\]]'))
        end as candidates,
        case when len(candidates) = 1 then candidates[1] end as span
    from texts
),

split as (
    select
        * exclude (spans, spans_with_fields, candidates),
        regexp_replace(left(text, instr(text, span) - 1), '```\w*', '', 'g')
        || regexp_extract(span, '^.\s*//(.*)', 1) as prefix,
        replace(substr(text, instr(text, span) + length(span)), '```', '') as suffix,
        regexp_full_match(span, '{{ bracket_pattern }}') as is_closed,
        case
            when is_closed then regexp_replace(span, '^(.)\s*//.*', '\1')
            else
                '[' || array_to_string(regexp_extract_all(span, '{{ bracket_pattern }}'), ',')
                || ']'
        end as enclosed,
        if(contains(enclosed, '"'), enclosed, translate(enclosed, '“”', '""')) as original_json
    from located
),

repaired as (
    select
        *,
        json_valid(original_json) as is_valid_json,
        case
            when is_valid_json then original_json
            -- repair_json is a Python function, so its size limit is lower.
            when strlen(original_json) <= 200000 then repair_json(original_json)
        end as document
    from split
)

select
    attempt_id,
    request_id,
    arm_id,
    case
        when span is null then null
        when is_valid_json and is_closed then 'extracted'
        else 'repaired'
    end as read_method,
    case
        when not {{ is_plain_prose('prefix', 'suffix') }} then null
        when is_valid_json then document
        when {{ is_content_preserved('original_json', 'document') }} then document
    end as document,
    is_closed,
    is_finished,
    prefix,
    suffix,
    {{ is_sign_off('suffix') }} as is_final,
    case when span is null and strlen(text) < 100 then text end as short_text,
    build_id
from repaired
