{#
    Predicates and patterns for extracting JSON from a response and validating the prose around it.
#}

{# A regular expression for balanced brackets and their content, nested at most `depth` levels. #}
{% macro build_bracket_pattern(opening='\\[{', depth=6) -%}
    [{{ opening }}](?:"(?:[^"\\]|\\.)*"|[^\[\]{}"]
    {%- if depth > 1 %}|{{ build_bracket_pattern(depth=depth - 1) }}{% endif %})*[\]}]
{%- endmacro %}

{# No legitimate response exceeds these size and bracket limits; parsing one can take gigabytes. #}
{% macro is_within_size_limit(text) -%}
    case
        when strlen({{ text }}) <= 50000 then true
        when strlen({{ text }}) > 1000000 then false
        else strlen(regexp_replace({{ text }}, '[^\[{]+', '', 'g')) <= 12000
    end
{%- endmacro %}

{#
    True if the prose has no unknown marker, no unbalanced bracket (a fragment of more JSON), and no
    retraction in the last sentence of `prefix` or anywhere in `suffix`. Requires load_patterns().
#}
{% macro is_plain_prose(prefix, suffix) -%}
    not (
        regexp_matches({{ prefix }} || ' ' || {{ suffix }}, {{ expand_pattern('<marker>') }})
        {%- for prose in [prefix, suffix] %}
            or regexp_matches(
                regexp_replace({{ prose }}, '{{ build_bracket_pattern() }}', '', 'g'), '[\[\]{}]'
            )
        {%- endfor %}
        or regexp_matches({{ prefix }}, {{ expand_pattern('\\b<disowning>\\b[^.!?\\n]*\\W*$') }})
        or regexp_matches(
            {{ suffix }}, {{ expand_pattern('\\b(?:<disowning>|<revision>)(?:\\W|$)') }}
        )
    )
{%- endmacro %}

{# Whether every sentence of `prose` matches a `sign_off` pattern. Requires load_patterns(). #}
{% macro is_sign_off(prose) -%}
    regexp_full_match(
        {{ prose }},
        {{ expand_pattern('[^\\pL\\pN]*(?:<sign_off>\\b[^.!?:;\\n]*(?:[.!?\\n][^\\pL\\pN]*|$))*') }}
    )
{%- endmacro %}

{#
    Whether repair changed only punctuation: all words and numbers remain in order, and no object or
    field was absorbed into a string.
#}
{% macro is_content_preserved(original, repaired) -%}
    (
        {{ strip_json_syntax(original) }} = {{ strip_json_syntax(repaired) }}
        and len(string_split({{ original }}, '{'))
        = len(string_split(regexp_replace({{ repaired }}, '"(?:[^"\\]|\\.)*"', '', 'g'), '{'))
        and not regexp_matches({{ repaired }}, '\w\\"\s*:|,\s*\\"\w+\s*:')
    )
{%- endmacro %}

{% macro strip_json_syntax(text) -%}
    regexp_replace(
        regexp_replace(replace(lower({{ text }}), 'none', 'null'), '(\.\d+?)0+\b', '\1', 'g'),
        '\\+(?:u[0-9a-f]{4}|[bfnrt])|[^a-z0-9.-]',
        '',
        'g'
    )
{%- endmacro %}

{# Parses `object` into a map with lowercase keys. Null for a non-object or duplicate keys. #}
{% macro parse_field_map(object) -%}
    try(map_from_entries(list_transform(
        map_entries(from_json({{ object }}, '"map(text, json)"')),
        lambda field: { 'key': lower(field['key']), 'value': field['value'] }
    )))
{%- endmacro %}
