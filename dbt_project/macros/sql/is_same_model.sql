{# Whether `served` is the `requested` model, or a snapshot that this alias resolves to. #}
{% macro is_same_model(requested, served) -%}
    {%- set snapshot_pattern = '-(\\d{4}-\\d\\d-\\d\\d|\\d{8}|\\d{3,4}|latest)$' -%}
    (
        {{ normalize_model_name(requested) }} = {{ normalize_model_name(served) }}
        or {{ normalize_model_name(requested, '-(latest|0)$') }}
        = {{ normalize_model_name(served, snapshot_pattern) }}
        -- An unversioned alias, such as gemini-flash-latest, matches any version.
        or {{ requested }} like '%-latest'
        and {{ normalize_model_name(requested, '-latest$') }}
        = {{ normalize_model_name(served, '-(\\d[\\d.]*|preview)\\b') }}
    )
{%- endmacro %}

{#
    Returns the sorted words of `name`, then its numbers in order, after removing `ignored_pattern`.
    Gateways add vendor prefixes and route suffixes, reorder words and change punctuation.
#}
{% macro normalize_model_name(name, ignored_pattern='$') -%}
    list_transform(
        [regexp_replace(
            regexp_replace(lower({{ name }}), '^.*/|:[a-z][a-z-]*$', '', 'g'),
            '{{ ignored_pattern }}',
            '',
            'g'
        )],
        lambda stripped: list_sort(regexp_extract_all(stripped, '[a-z]+'))
        || regexp_extract_all(stripped, '\d+[a-z]*')
    )
{%- endmacro %}
