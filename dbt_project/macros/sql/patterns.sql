{#
    Pre-hook that stores a seed's patterns in a DuckDB variable, as a map from kind to pattern. If
    they were joined as a table, DuckDB would recompile them for every row.
#}
{% macro load_patterns(seed='answer_words', relation=none) -%}
    set variable {{ seed }} = (
        select map(list(kind), list(pattern))
        from (
            select kind, '(?i:' || string_agg(pattern, '|' order by pattern) || ')' as pattern
            from {{ relation or ref(seed) }}
            group by kind
        )
    )
{%- endmacro %}

{# Replaces each <kind> in the regular expression `pattern` with that kind's patterns in `seed`. #}
{% macro expand_pattern(pattern, seed='answer_words') -%}
    {#- dbt runs no hooks in a unit test. sqlfluff does not define run_query. -#}
    {%- if run_query is defined and execute and model.resource_type == 'unit_test' -%}
        {%- do run_query(load_patterns(seed, 'seeds.' ~ seed)) -%}
    {%- endif -%}
    concat(
        {%- for segment in pattern.replace('>', '<').split('<') -%}
            {%- if loop.index is odd -%}
                '{{ segment | replace("'", "''") }}'
            {%- else -%}
                , getvariable('{{ seed }}')['{{ segment }}'],{{ ' ' }}
            {%- endif -%}
        {%- endfor -%}
    )
{%- endmacro %}
