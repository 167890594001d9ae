with scores as (
    select
        scores.*,
        arms.methods,
        arms.voter_rank,
        arms.min_agreement
    from {{ ref('judge_scores') }} as scores
    inner join {{ ref('int_judge_arms') }} as arms using (arm_id)
),

primary_scores as (
    select * from scores
    where sample = 1 and not is_swapped
),

-- tiebreak_ballot is the ballot of the highest-ranked voter that has one.
ballots as (
    select
        study,
        triple_row,
        count(*) as n_ballots,
        count(*) filter (closer = 'A') as n_a,
        count(*) filter (closer = 'B') as n_b,
        bool_or(status = 'pending') as is_pending,
        arg_min(closer, (voter_rank, sample, is_swapped)) as tiebreak_ballot
    from scores
    where voter_rank is not null
    group by study, triple_row
),

panels as (
    select
        study,
        string_agg(model, '+' order by voter_rank) filter (voter_rank is not null) as panel,
        any_value(arm_id) filter (is_vote_review_input) as reviewed_arm_id
    from {{ ref('int_judge_arms') }}
    where is_planned
    group by study
),

votes as (
    select
        primary_scores.study,
        panels.panel as model,
        panels.reviewed_arm_id,
        unnest(list_filter(primary_scores.methods, lambda name: ends_with(name, '_vote')))
            as method,
        primary_scores.triple_row,
        case
            when ballots.is_pending then null
            when ballots.n_a > ballots.n_b then 'A'
            when ballots.n_a < ballots.n_b then 'B'
            else ballots.tiebreak_ballot
        end as first_closer,
        case
            when ballots.is_pending then 'pending'
            when first_closer is null then primary_scores.status
            else 'valid'
        end as first_status,
        -- A failed ballot counts against agreement.
        case when first_closer is not null then greatest(ballots.n_a, ballots.n_b) end
            as majority_count,
        majority_count < primary_scores.min_agreement * ballots.n_ballots as is_weak,
        majority_count / ballots.n_ballots as agreement,
        primary_scores.label,
        primary_scores.is_synthetic
    from primary_scores
    inner join ballots using (study, triple_row)
    inner join panels using (study)
    where primary_scores.voter_rank = 1
),

initial_verdicts as (
    select
        study,
        model,
        arm_id as reviewed_arm_id,
        unnest(list_filter(methods, lambda name: not ends_with(name, '_vote'))) as method,
        triple_row,
        closer as first_closer,
        status as first_status,
        is_weak,
        label,
        is_synthetic
    from primary_scores
    union all by name
    select * from votes
),

routed as (
    select
        initial_verdicts.*,
        -- Null while the gate waits for the response in the opposite order.
        initial_verdicts.first_status = 'valid'
        and case split_part(initial_verdicts.method, '+', -1)
            when 'answer_review' then true
            when 'weak_gating' then initial_verdicts.is_weak
            when 'reviewed_vote' then initial_verdicts.is_weak
            else false
        end as is_routed,
        -- A vote can be valid although the scoring response that its review would quote is not.
        case when is_routed then coalesce(primary_scores.review_status, primary_scores.status) end
            as review_status,
        case when is_routed then primary_scores.review_closer end as review_closer,
        case when is_routed then primary_scores.review_request_id end as review_request_id
    from initial_verdicts
    left join primary_scores
        on
            initial_verdicts.reviewed_arm_id = primary_scores.arm_id
            and initial_verdicts.triple_row = primary_scores.triple_row
)

select
    study,
    model,
    method,
    triple_row,
    coalesce(review_closer, first_closer) as closer,
    is_weak,
    case
        when label is not null and first_status not in ('pending', 'missing_text')
            then coalesce(closer = label, false)
    end as is_correct,
    case
        when is_routed is null or review_status = 'pending' then 'review_pending'
        when review_status != 'valid' then 'review_failed'
        else first_status
    end as status,
    label,
    first_closer,
    coalesce(is_routed, false) as is_routed,
    review_status,
    agreement,
    review_request_id,
    is_synthetic
from routed
