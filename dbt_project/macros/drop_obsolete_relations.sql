{#
    Drops the intermediate models of earlier releases. They are listed by name, because users may
    have their own relations in that schema. The views of inactive tasks may still select from them,
    so those are dropped too. They hold no rows, and the task's next build recreates them.
#}
{% macro drop_obsolete_relations(skipped_views) %}
    {% set obsolete_names %}
        int_answer_objects int_asked_fields int_checked_fields int_contested_picks int_contrast_runs
        int_deciding_answers int_documents int_first_verdicts int_fold_counts int_found_json
        int_irregular_picks int_listed_picks int_numbered_categories int_numbered_runs
        int_pick_parts int_pick_texts int_position_counts int_position_runs int_run_counts
        int_selection_answers int_served_arms int_showings int_shown_lists int_story_grounds
        int_valid_run_audit
    {% endset %}
    {% set query %}
        select table_schema, table_name, if(table_type = 'VIEW', 'view', 'table')
        from information_schema.tables
        where table_catalog = current_database()
    {% endset %}
    {% set relations = run_query(query).rows %}
    {% set obsolete = relations | selectattr(0, 'eq', 'intermediate')
        | selectattr(1, 'in', obsolete_names.split()) | list %}
    {% for row in relations if row in obsolete or obsolete and (row[0], row[1]) in skipped_views %}
        drop {{ row[2] }} {{ row[0] }}."{{ row[1] | replace('"', '""') }}";
    {% endfor %}
{% endmacro %}
