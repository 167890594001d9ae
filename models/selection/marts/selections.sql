{{ config(
    materialized='incremental',
    pre_hook=['{{ enable_zstd_compression() }}', '{{ delete_changed_runs() }}'],
    post_hook={'sql': '{{ reset_compression() }}', 'transaction': false}
) }}

with runs as (
    select * from {{ ref('runs') }}
    where {{ is_in_current_build() }}
),

first_occurrences as (
    select
        attempt_id,
        constraint_id,
        min(pick_number) as pick_number,
        min(list_position) as list_position,
        arg_min(match_method, pick_number) as match_method
    from {{ ref('int_picks') }}
    where constraint_id is not null and {{ is_in_current_build() }}
    group by attempt_id, constraint_id
),

reasons as (
    select
        attempt_id,
        generate_subscripts(picks, 1) as pick_number,
        unnest(reasons) as reason
    from {{ ref('int_selection_responses') }}
    where {{ is_in_current_build() }}
)

select
    runs.run_id,
    runs.library_id,
    first_occurrences.constraint_id,
    first_occurrences.list_position,
    first_occurrences.pick_number,
    reasons.reason,
    first_occurrences.match_method,
    runs.status as run_status,
    runs.is_synthetic
from reasons
inner join first_occurrences using (attempt_id, pick_number)
inner join runs using (attempt_id)
