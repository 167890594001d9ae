{#
    Selects one attempt per `key`: the earliest valid one, or else the latest. `attempts` must have
    the columns `key`, attempt_id, started_at, status and is_answer.
#}
{% macro select_deciding_attempts(attempts, key) -%}
    select
        *,
        count(*) over (partition by {{ key }}) as attempts,
        count(*) filter (is_answer) over (partition by {{ key }}) as answers,
        count(*) filter (is_answer) over (
            partition by {{ key }} order by started_at, attempt_id
        ) as answer_number
    from {{ attempts }}
    qualify row_number() over (
        partition by {{ key }}
        order by if(status = 'valid', started_at, null) nulls last, started_at desc, attempt_id
    ) = 1
{%- endmacro %}
