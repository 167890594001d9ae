{{ config(materialized='incremental') }}

with element_counts as (
    select
        attempt_id,
        count(*) as n_picks,
        count(constraint_id) as n_recognized,
        count(distinct constraint_id) as n_matched
    from {{ ref('int_picks') }}
    where {{ is_in_current_build() }}
    group by attempt_id, element
),

attempt_counts as (
    select
        attempt_id,
        sum(n_picks)::integer as n_picks,
        sum(n_recognized)::integer as n_recognized,
        sum(n_matched)::integer as n_matched,
        max(n_matched) as max_per_element
    from element_counts
    group by attempt_id
)

select
    responses.attempt_id,
    responses.request_id as run_id,
    responses.arm_id,
    responses.started_at,
    responses.served_model,
    parsed.read_method,
    coalesce(attempt_counts.n_picks, 0) as n_picks,
    coalesce(attempt_counts.n_matched, 0) as n_matched,
    case
        when responses.fault is not null then responses.fault
        when not parsed.is_parsed then 'unparseable'
        when attempt_counts.n_recognized < attempt_counts.n_picks then 'unmatched_pick'
        when attempt_counts.n_matched < attempt_counts.n_picks then 'duplicate_pick'
        when coalesce(attempt_counts.n_picks, 0) != arms.budget then 'wrong_count'
        -- The total is correct, so an element below its quota implies another above it.
        when attempt_counts.max_per_element > arms.quota then 'wrong_quota'
        else 'valid'
    end as status,
    responses.failure is null as is_answer,
    responses.build_id
from {{ ref('responses') }} as responses
inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
left join {{ ref('int_selection_responses') }} as parsed using (attempt_id)
left join attempt_counts using (attempt_id)
where {{ is_in_current_build('responses.build_id') }}
