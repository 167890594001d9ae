-- Progress by model. `raw` has each arm's request count, and only the marts list the requests.
with planned as (
    select unnest(arms, recursive := true) from raw_current_plans
    where study = $study
),

attempts as (
    select
        * exclude (body),
        if(is_oversized, 'too_large', failure) as cause
    from raw_arm_attempts
    where study = $study
),

attempted as (
    select
        arm_id,
        count(*) as attempt_count,
        count(distinct request_id) filter (failure is null) as response_count
    from attempts
    group by arm_id
),

failures as (
    select
        model,
        string_agg(format('{:,} {}', n, cause), ', ' order by n desc, cause) as summary
    from (select model, cause, count(*) as n from attempts where cause is not null group by all)
    group by model
),

by_arm as (
    select
        model,
        coalesce(units, 0) as planned_count,
        coalesce(attempt_count, 0) as attempts,
        coalesce(response_count, 0) as stored_count,
        case
            when provider = 'imported' then stored_count
            else least(stored_count, planned_count, coalesce(current_count, 0))
        end as completed_count
    from planned
    full join attempted using (arm_id)
    left join (/* current counts */) using (arm_id)
    inner join raw.arms using (arm_id)
)

select
    model,
    sum(planned_count),
    sum(completed_count),
    sum(attempts),
    sum(stored_count - completed_count),
    coalesce(summary, '')
from by_arm
left join failures using (model)
group by model, summary
order by model
