{#
    The id includes a hash of `parents`, so a response is never paired with different inputs.
    Request ids are stored: never change this expression.
#}
{% macro build_dependent_request_id(arm_id, key, parents) -%}
    {{ arm_id }} || '-' || {{ key }} || '_' || left(md5(array_to_string({{ parents }}, ' ')), 16)
{%- endmacro %}
