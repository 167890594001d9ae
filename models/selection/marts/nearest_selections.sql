with nearest_matches as (
    select * from {{ ref('unmatched_picks') }}
    where nearest_id is not null
),

-- The attempt that would decide the run if its nearest matches were rulings. A later valid attempt
-- does not replace it, since retrying excludes the same responses as dropping them would.
deciding as (
    select
        runs.study,
        runs.run_id,
        runs.is_synthetic,
        attempts.attempt_id,
        attempts.status
    from {{ ref('int_selection_attempts') }} as attempts
    inner join {{ ref('runs') }} as runs using (run_id)
    where
        runs.is_baseline
        and attempts.n_picks = runs.budget
        and (
            attempts.status = 'valid'
            or attempts.attempt_id in (select attempt_id from nearest_matches)
        )
    qualify row_number() over (
        partition by runs.run_id order by attempts.started_at, attempts.attempt_id
    ) = 1
),

picks as (
    select
        deciding.study,
        deciding.run_id,
        deciding.attempt_id,
        coalesce(picks.constraint_id, nearest_matches.nearest_id) as constraint_id,
        nearest_matches.text,
        deciding.is_synthetic
    from deciding
    inner join {{ ref('int_picks') }} as picks using (attempt_id)
    left join nearest_matches using (attempt_id, pick_number)
    where deciding.status != 'valid'
)

select * from picks
where constraint_id is not null
qualify row_number() over (partition by run_id, constraint_id order by text nulls first) = 1
