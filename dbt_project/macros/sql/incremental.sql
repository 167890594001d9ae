{# True for rows added by the current build, and for all rows on a full refresh. #}
{% macro is_in_current_build(build_id='build_id') -%}
    {% if is_incremental() %}{{ build_id }} = '{{ invocation_id }}'{% else %}true{% endif %}
{%- endmacro %}

{# Pre-hook that deletes the rows of runs whose deciding attempt has changed. #}
{% macro delete_changed_runs() %}
    {% if is_incremental() %}
        delete from {{ this }}
        where run_id in (select run_id from {{ ref('runs') }} where {{ is_in_current_build() }})
    {% endif %}
{% endmacro %}
