{#
    dbt's default materializations run about a dozen statements per model, which cost more than most
    models do. These run one, and save about a fifth of the CPU time of `storyprobe run` on
    studies/demo.toml. No backup table is needed, since build_info records an incomplete build.
    User-defined models, and projects that import this one as a package, use the defaults.
#}

{% materialization table, adapter='duckdb', supported_languages=['sql', 'python'] %}
    {{ return(materialize_in_one_statement('table') or dbt.materialization_table_duckdb()) }}
{% endmaterialization %}

{% materialization view, adapter='duckdb' %}
    {{ return(materialize_in_one_statement('view') or dbt.materialization_view_default()) }}
{% endmaterialization %}

{% materialization incremental, adapter='duckdb', supported_languages=['sql', 'python'] %}
    {{ return(materialize_in_one_statement('table') or dbt.materialization_incremental_duckdb()) }}
{% endmaterialization %}

{% macro materialize_in_one_statement(relation_type) %}
    {% if not is_built_in(model) %}{{ return(none) }}{% endif %}
    {% set existing_relation = load_cached_relation(this) %}
    {% set target_relation = this.incorporate(type=relation_type) %}
    {% set is_appended = is_incremental() %}
    {% call statement('main', auto_begin=false) %}
        {% if existing_relation and existing_relation.type != relation_type %}
            drop {{ existing_relation.type }} {{ existing_relation }};
        {% endif %}
        {% for hook in pre_hooks %}{{ render(hook.sql) }};{% endfor %}
        {% if is_appended %}insert into {{ target_relation }} by name
        {% else %}create or replace {{ relation_type }} {{ target_relation }} as
        {% endif %} ({{ sql }}
        );
        {{ set_comments(relation_type, target_relation, model.description, model.columns.values())
            if not is_appended }}
        {% for hook in post_hooks %}{{ render(hook.sql) }};{% endfor %}
    {% endcall %}
    {{ return({'relations': [target_relation]}) }}
{% endmacro %}
