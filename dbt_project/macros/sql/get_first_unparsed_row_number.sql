{#
    Attempts before this row number are already parsed, so their bodies need no decompression.
    sqlfluff does not define run_query.
#}
{% macro get_first_unparsed_row_number() -%}
    {%- set query -%}
        select coalesce(min(attempts.row_number), 9223372036854775807)
        from {{ ref('stg_attempts') }} as attempts
        anti join {{ this }} as parsed using (attempt_id)
    {%- endset -%}
    {{ run_query(query)[0][0] if run_query is defined else 0 }}
{%- endmacro %}
