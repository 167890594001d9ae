{# Stores descriptions as database comments, which any DuckDB client can display. #}
{% macro set_comments(relation_type, relation, description, columns) %}
    comment on {{ relation_type }} {{ relation }} is {{ storyprobe.quote_string(description) }};
    {% for column in columns -%}
        comment on column {{ relation }}."{{ column.name }}"
        is {{ storyprobe.quote_string(column.description) }};
    {% endfor %}
{% endmacro %}

{% macro set_source_comments() %}
    {% for source in graph.sources.values() if source.package_name == 'storyprobe' %}
        {% set name = source.schema ~ '.' ~ source.name %}
        {{ storyprobe.set_comments('table', name, source.description, source.columns.values()) }}
    {% endfor %}
{% endmacro %}

{% macro quote_string(text) -%}
    '{{ text | trim | replace("'", "''") }}'
{%- endmacro %}
