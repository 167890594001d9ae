{# Whether `text` has a clause that retracts its pick. Requires load_patterns('pick_words'). #}
{% macro contains_rejection(text) -%}
    regexp_matches({{ text }}, {{ expand_pattern(
        '(?:^|[.;:!(\\[—–]|- )\\W*<rejection>(?:\\s*(?:$|[^\\w\\s,-]|-\\s)|,? (?:because|as it|since|due)\\b)',
        'pick_words'
    ) }})
{%- endmacro %}
