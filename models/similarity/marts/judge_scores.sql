{{ config(post_hook='{{ create_gate_macro() }}') }}

with aspects as (
    select
        arm_id,
        triple_row,
        is_swapped,
        sample,
        {% for aspect in list_factuep_aspects() %}
            {% for name in ['sim_a', 'sim_b', 'margin'] %}
                any_value({{ name }}) filter (aspect = '{{ aspect }}') as {{ aspect }}_{{ name }},
            {% endfor %}
            any_value(closer) filter (aspect = '{{ aspect }}') as closer_by_{{ aspect }},
        {% endfor %}
        {% for choice in ['A', 'B', 'NONE'] %}
            (count(*) filter (closer = '{{ choice }}'))::integer as n_{{ choice | lower }},
        {% endfor %}
        sum(weight * margin)::decimal(18, 15) as lead,
        max(abs(margin)) as widest_margin
    from {{ ref('aspect_scores') }}
    group by arm_id, triple_row, is_swapped, sample
),

signals as (
    select
        verdicts.*,
        aspects.* exclude (arm_id, triple_row, is_swapped, sample),
        arms.is_synthetic,
        -- Null while the opposite order is pending; false if the opposite order failed.
        if(opposite.status = 'pending', null, coalesce(verdicts.closer != opposite.closer, false))
            as swap_disagrees,
        case
            when verdicts.status = 'valid' and verdicts.sample = 1 and not verdicts.is_swapped
                then {{ build_dependent_request_id(
                    'arms.review_arm_id', 'verdicts.key', '[verdicts.attempt_id]'
                ) }}
        end as review_request_id
    from {{ ref('int_initial_verdicts') }} as verdicts
    inner join {{ ref('int_judge_arms') }} as arms using (arm_id)
    left join aspects using (arm_id, triple_row, is_swapped, sample)
    left join {{ ref('int_initial_verdicts') }} as opposite
        on
            verdicts.arm_id = opposite.arm_id
            and verdicts.triple_row = opposite.triple_row
            and verdicts.sample = opposite.sample
            and verdicts.is_swapped = (not opposite.is_swapped)
)

select
    signals.study,
    signals.model,
    signals.step,
    signals.triple_row,
    signals.is_swapped,
    signals.sample,
    signals.status,
    signals.closer,
    signals.label,
    {% for aspect in list_factuep_aspects() %}
        signals.{{ aspect }}_sim_a,
        signals.{{ aspect }}_sim_b,
        signals.{{ aspect }}_margin,
        signals.closer_by_{{ aspect }},
    {% endfor %}
    signals.cosine_a,
    signals.cosine_b,
    signals.lead / gates.total_weight as margin,
    signals.widest_margin,
    signals.n_none,
    signals.swap_disagrees,
    case when lead is not null then {{ is_weak('signals', 'gates') }} end as is_weak,
    -- A tied vote leaves the model's own verdict.
    case when n_a > n_b then 'A' when n_a < n_b then 'B' when n_a = n_b then signals.closer end
        as hard_vote,
    case when lead > 0 then 'A' when lead < 0 then 'B' when lead = 0 then signals.closer end
        as soft_vote,
    case when signals.review_request_id is not null then coalesce(reviews.status, 'pending') end
        as review_status,
    reviews.closer as review_closer,
    signals.review_request_id,
    signals.arm_id,
    signals.request_id,
    signals.attempt_id,
    signals.parent_attempt_ids,
    signals.is_synthetic
from signals
left join {{ ref('judge_gates') }} as gates using (study, step)
left join {{ ref('int_judge_outcomes') }} as reviews
    on signals.review_request_id = reviews.request_id
