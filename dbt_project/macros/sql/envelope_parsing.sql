{#
    Parses `body` into a struct with the fields of all three provider envelopes. Returns null for
    invalid JSON; a field of an unexpected type is null.
#}
{% macro parse_envelope(body) -%}
    try(from_json({{ body }}, '{
        "model": "text",
        "code": "text",
        "error": {"code": "text", "metadata": {"reasons": ["text"], "flagged_input": "text"}},
        "choices": [{
            "message": {
                "content": "json",
                "refusal": "text",
                "reasoning_content": "text",
                "reasoning": "text"
            },
            "text": "json",
            "finish_reason": "text"
        }],
        "content": [{"type": "text", "text": "text"}],
        "stop_reason": "text",
        "stop_details": {"category": "text"},
        "usage": {
            "prompt_tokens": "uinteger",
            "completion_tokens": "uinteger",
            "total_tokens": "uinteger",
            "prompt_tokens_details": {
                "cached_tokens": "uinteger", "cache_write_tokens": "uinteger"
            },
            "completion_tokens_details": {"reasoning_tokens": "uinteger"},
            "input_tokens": "uinteger",
            "output_tokens": "uinteger",
            "cache_read_input_tokens": "uinteger",
            "cache_creation_input_tokens": "uinteger",
            "output_tokens_details": {"thinking_tokens": "uinteger"}
        },
        "modelVersion": "text",
        "candidates": [{
            "content": {"parts": [{"text": "text", "thought": "boolean"}]}, "finishReason": "text"
        }],
        "promptFeedback": {"blockReason": "text"},
        "usageMetadata": {
            "promptTokenCount": "uinteger",
            "candidatesTokenCount": "uinteger",
            "thoughtsTokenCount": "uinteger",
            "cachedContentTokenCount": "uinteger"
        }
    }'))
{%- endmacro %}

{# Removes unpaired surrogate escapes, which would make the whole body invalid JSON. #}
{% macro strip_lone_surrogates(body) -%}
    if(
        contains({{ body }}, '\ud') or contains({{ body }}, '\uD'),
        regexp_replace(
            {{ body }},
            '(?i)(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}',
            '\1',
            'g'
        ),
        {{ body }}
    )
{%- endmacro %}

{# Splits a server-sent event stream into its data chunks. Null if `body` is not a stream. #}
{% macro split_stream_chunks(body) -%}
    case
        when regexp_matches({{ body }}, '^\s*(?:data|event|id|retry|):') then list_filter(
            regexp_extract_all({{ body }}, '(?m)^data: ?([^\r\n]*)', 1),
            lambda chunk: trim(chunk) not in ('', '[DONE]')
        )
    end
{%- endmacro %}

{#
    Merges streamed chat completion chunks into the equivalent non-streamed body. Returns null if
    any chunk is invalid JSON, since part of the text would be missing.
#}
{% macro merge_stream_chunks(chunks) -%}
    try(json_object(
        {%- for name in ['model', 'usage', 'error'] %}
            '{{ name }}', {{ get_last_chunk_value(chunks, '$.' ~ name) }},
        {%- endfor %}
        'choices', json_array(json_object(
            'finish_reason', {{ get_last_chunk_value(chunks, '$.choices[0].finish_reason') }},
            'message', json_object(
                {%- for name in ['content', 'refusal', 'reasoning_content', 'reasoning'] %}
                    '{{ name }}', array_to_string(list_transform(
                        {{ chunks }}, lambda chunk: chunk ->> '$.choices[0].delta.{{ name }}'
                    ), ''){{ ',' if not loop.last }}
                {%- endfor %}
            )
        ))
    )::text)
{%- endmacro %}

{% macro get_last_chunk_value(chunks, path) -%}
    list_last(list_filter({{ chunks }}, lambda chunk: (chunk ->> '{{ path }}') != '')) -> '{{ path }}'
{%- endmacro %}
