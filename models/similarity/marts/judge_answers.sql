{{ config(materialized='incremental') }}

with fields as (
    select
        *,
        if(is_choice, upper(value), value) as normalized_value
    from {{ ref('answer_fields') }}
    where
        item is null
        and arm_id in (select arms.arm_id from {{ ref('int_judge_arms') }} as arms)
        and {{ is_in_current_build() }}
),

pivoted as (
    select
        attempt_id,
        {% for aspect in list_factuep_aspects() %}
            {% for name in [aspect ~ '_sim_a', aspect ~ '_sim_b'] %}
                try_cast(any_value(number) filter (name = '{{ name }}') as decimal(10, 9))
                    as {{ name }},
            {% endfor %}
            any_value(normalized_value) filter (name = 'closer_by_{{ aspect }}')
                as closer_by_{{ aspect }},
        {% endfor %}
        to_json(map_from_entries(list_transform(
            list_sort(list((place, name, normalized_value))), lambda entry: (entry[2], entry[3])
        )))::varchar as fields
    from fields
    group by attempt_id
)

select
    attempts.attempt_id,
    attempts.request_id,
    attempts.arm_id,
    arms.study,
    arms.model,
    arms.step,
    attempts.started_at,
    attempts.status,
    attempts.is_answer,
    attempts.served_model,
    attempts.read_method,
    attempts.closer,
    {% for aspect in list_factuep_aspects() %}
        pivoted.{{ aspect }}_sim_a,
        pivoted.{{ aspect }}_sim_b,
        pivoted.closer_by_{{ aspect }},
    {% endfor %}
    pivoted.fields,
    attempts.vector,
    attempts.weights,
    arms.is_synthetic,
    attempts.build_id
from {{ ref('int_judge_attempts') }} as attempts
inner join {{ ref('int_judge_arms') }} as arms using (arm_id)
left join pivoted using (attempt_id)
where {{ is_in_current_build('attempts.build_id') }}
