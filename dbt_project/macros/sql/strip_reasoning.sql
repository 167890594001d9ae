{#
    Removes reasoning blocks and filler tokens from `text`. A marker inside a JSON string value is
    content and is preserved. Requires load_patterns().
#}
{% macro strip_reasoning(text) -%}
    {%- set value_pattern = '"\\s*:\\s*"(?:[^"\\\\\\n]|\\\\.)*"' -%}
    {%- set block_pattern = '<reasoning_start>(?s:.*?)(?:<reasoning_end>|$)' -%}
    case
        when not regexp_matches(
            {{ text }}, {{ expand_pattern('<reasoning_start>|<reasoning_end>|<filler>') }}
        )
            then {{ text }}
        else list_transform(
            [regexp_replace(
                {{ text }},
                {{ expand_pattern('(' ~ value_pattern ~ ')|' ~ block_pattern ~ '|<filler>') }},
                '\1',
                'g'
            )],
            lambda remainder: trim(
                -- Some servers omit the opening marker.
                if(
                    regexp_matches(
                        regexp_replace(remainder, '{{ value_pattern }}', '', 'g'),
                        {{ expand_pattern('<reasoning_end>') }}
                    ),
                    regexp_replace(remainder, {{ expand_pattern('(?s)^.*<reasoning_end>') }}, ''),
                    remainder
                ),
                concat(' ', chr(10), chr(13))
            )
        )[1]
    end
{%- endmacro %}
