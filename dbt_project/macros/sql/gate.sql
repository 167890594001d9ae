{#
    The gate's only definition, for any set of aspects. `judge_scores` routes by it, and tuning
    calls it through the database macro from create_gate_macro(). `verdict` has lead (the weighted
    sum of the aspect margins), widest_margin, n_none and swap_disagrees; `gate` is a row of
    `judge_gates`. Operands are decimals and nothing is divided, so a score equal to a threshold
    compares as equal and is not weak.
#}
{% macro is_weak(verdict, gate) -%}
    (
        abs({{ verdict }}.lead) < {{ gate }}.min_margin * {{ gate }}.total_weight
        or {{ verdict }}.widest_margin < {{ gate }}.min_aspect_margin
        or coalesce({{ verdict }}.n_none >= {{ gate }}.none_limit, false)
        or ({{ gate }}.use_swap and {{ verdict }}.swap_disagrees)
    )
{%- endmacro %}

{% macro create_gate_macro() -%}
    create or replace macro main.gate_is_weak(verdict, gate) as {{ is_weak('verdict', 'gate') }}
{%- endmacro %}

{# The aspects that have dedicated columns in `judge_answers` and `judge_scores`. #}
{% macro list_factuep_aspects() %}
    {{ return(['theme', 'course', 'outcomes']) }}
{% endmacro %}
