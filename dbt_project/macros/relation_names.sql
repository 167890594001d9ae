{# Names each schema after its directory: `staging`, not `main_staging`. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or node.fqn[:-1] | select('in', ['staging', 'intermediate']) | first or target.schema }}
{%- endmacro %}

{#
    ref() and source() omit the database name for correctness. DuckDB derives that name from the
    file name, so a view that included it would fail once the warehouse file is renamed.
#}
{% macro ref(name) %}
    {{ return(builtins.ref(name).include(database=false)) }}
{% endmacro %}

{% macro source(schema, name) %}
    {{ return(builtins.source(schema, name).include(database=false)) }}
{% endmacro %}
