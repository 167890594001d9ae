{#
    Incremental models keep their rows only if the previous build completed with the same models,
    macros, seeds, tasks and parsing rules. Otherwise all are rebuilt, so no stale row survives. A
    complete build may skip tasks that have no study, and reused views and seeds. logic_version(),
    parsing_rules_hash() and raw_row_count() are defined in storyprobe/dbt_plugin.py.
#}

{% macro begin_build() %}
    {% if execute and storyprobe.is_building_marts() %}
        create table if not exists main.build_info as
        select '' as logic_version, 0::bigint as raw_rows, false as is_complete, false as is_reused;

        alter table main.build_info add column if not exists rules text default '';
        alter table main.build_info add column if not exists own_models text default '';

        update main.build_info set
            is_reused = is_complete and logic_version = logic_version()
                and rules = parsing_rules_hash(),
            is_complete = false
    {% endif %}
{% endmacro %}

{% macro end_build(results) %}
    {% if execute and storyprobe.is_building_marts() and not flags.EMPTY %}
        {% set is_reused = run_query('select is_reused from main.build_info')[0][0] %}
        {% set inactive_tasks = var('tasks')
            | reject('in', storyprobe.list_active_tasks()) | list %}
        {% set built_ids = results | selectattr('status', 'eq', 'success')
            | map(attribute='node.unique_id') | list %}
        {% set missing_ids = [] %}
        {% set skipped_views = [] %}
        {% for id, node in graph.nodes.items()
            if storyprobe.is_built_in(node) and id not in built_ids %}
            {% set is_retained = is_reused and node.config.materialized in ('view', 'seed') %}
            {% do missing_ids.append(id) if not (is_retained or node.fqn[1] in inactive_tasks) %}
            {% do skipped_views.append((node.schema, node.alias))
                if node.config.materialized == 'view' %}
        {% endfor %}
        {% if not missing_ids %}
            {{ storyprobe.set_source_comments() if not is_reused }}
            {{ storyprobe.drop_obsolete_relations(skipped_views) if not is_reused }}
            update main.build_info set
                logic_version = logic_version(), rules = parsing_rules_hash(),
                raw_rows = raw_row_count(),
                is_complete = true
        {% endif %}
    {% endif %}
{% endmacro %}

{% macro should_full_refresh() %}
    {% if not execute or flags.FULL_REFRESH or flags.WHICH not in ('build', 'run', 'seed') %}
        {{ return(true) }}
    {% endif %}
    {# A task without a study may have been skipped when the models last changed. #}
    {% set directory = model.fqn[1] %}
    {% set reuse_query %}
        select is_reused and (
            {{ directory not in var('tasks') }} or '{{ directory }}' in (select task from raw.plans)
        ) from main.build_info
    {% endset %}
    {{ return(not run_query(reuse_query)[0][0]) }}
{% endmacro %}

{# False if only user-defined models are selected, so that build_info stays unchanged. #}
{% macro is_building_marts() %}
    {% set built_in_ids = [] %}
    {% for id in selected_resources if id in graph.nodes %}
        {% do built_in_ids.append(id) if storyprobe.is_built_in(graph.nodes[id]) %}
    {% endfor %}
    {{ return(built_in_ids and flags.WHICH in ('build', 'run', 'seed', 'retry')) }}
{% endmacro %}

{% macro is_built_in(node) %}
    {{ return(node.package_name == 'storyprobe' and (
        node.resource_type == 'seed'
        or node.resource_type == 'model'
        and node.fqn[1] in ['staging', 'core', 'marts'] + var('tasks')
    )) }}
{% endmacro %}

{# The tasks that have a study, or all tasks if there is no study. #}
{% macro list_active_tasks() %}
    {% set planned_tasks = run_query('select distinct task from raw.plans').columns[0]
        if execute else [] %}
    {{ return(var('tasks') | select('in', planned_tasks | list) | list or var('tasks')) }}
{% endmacro %}
