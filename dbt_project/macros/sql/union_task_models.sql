{# Unions `columns` of each task's model `<task>_<suffix>`. sqlfluff has no vars or warehouse. #}
{% macro union_task_models(suffix, columns) -%}
    {%- set tasks = storyprobe.list_active_tasks() if storyprobe is defined else ['task'] -%}
    {%- for task in tasks -%}
        select '{{ task }}' as task, {{ columns | join(', ') }} from {{ ref(task ~ '_' ~ suffix) }}
        {{ 'union all' if not loop.last }}
    {% endfor -%}
{%- endmacro %}
