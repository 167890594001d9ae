{#
    Tasks whose responses are not parsed by schema. Each sets `meta.parses_responses_of` on its
    parsing model. sqlfluff defines neither run_query nor graph.
#}
{% macro list_tasks_with_custom_parser() -%}
    {%- set tasks = [] -%}
    {%- if run_query is defined and execute -%}
        {%- for node in graph.nodes.values() if node.config.meta.parses_responses_of -%}
            {%- do tasks.append(node.config.meta.parses_responses_of) -%}
        {%- endfor -%}
    {%- endif -%}
    {{ tasks }}
{%- endmacro %}
