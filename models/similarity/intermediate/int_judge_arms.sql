with designs as (
    select
        study,
        dataset_id,
        is_synthetic,
        definition ->> '$.methods[*]' as study_methods,
        definition ->> 'reviewer' as reviewer,
        (definition ->> 'swap')::boolean as swap,
        from_json(definition -> 'vote', '{
            "method": "text", "models": ["text"], "samples": "int", "min_agreement": "decimal(9, 6)"
        }') as vote,
        if(json_exists(definition, '/custom/' || vote['method']), vote['method'], 'verbose_scoring')
            as reviewed_step
    from {{ ref('studies') }}
    where task = 'similarity'
),

arms as (
    select
        arms.arm_id,
        arms.study,
        arms.model,
        arms.factors ->> 'step' as step,
        arms.is_planned,
        arms.arm_id in (
            select arm_id from {{ ref('responses') }}
            where failure is null
        ) as is_answered
    from {{ ref('arms') }} as arms
    where arms.task = 'similarity'
),

-- A model with responses stays in the results even if the plan omits it, as when a study is split
-- between machines or predictions are imported.
scored as (
    select
        * exclude (is_answered),
        is_planned or (
            bool_or(is_answered) over same_model
            and not bool_or(is_planned) over same_model
            and row_number() over (
                partition by study, model, step order by is_answered desc, arm_id asc
            ) = 1
        ) as is_scored
    from arms
    window same_model as (partition by study, model)
)

select
    arms.*,
    designs.is_synthetic,
    designs.dataset_id,
    designs.swap and arms.step not in ('embedding', 'imported') as swap,
    case
        when arms.step in (designs.vote.method, 'embedding')
            then list_position(designs.vote.models, arms.model)
    end as voter_rank,
    if(voter_rank is null or arms.step = 'embedding', 1, designs.vote.samples) as samples,
    reviews.arm_id as review_arm_id,
    if(arms.step in ('embedding', 'imported'), [arms.step], [])
    || list_filter(designs.study_methods, lambda method: case
        when ends_with(method, '_vote') then voter_rank is not null
        when method in ('answer_review', 'weak_gating')
            then arms.step = 'verbose_scoring' and reviews.arm_id is not null
        when contains(method, '+')
            then arms.step = split_part(method, '+', 1) and reviews.arm_id is not null
        when method = 'abstract' then arms.step = method or starts_with(arms.step, 'extract_')
        else arms.step = method
    end) as methods,
    coalesce(
        arms.is_planned and list_contains(designs.study_methods, 'reviewed_vote')
        and arms.step = designs.reviewed_step
        and list_position(designs.vote.models, arms.model) = 1,
        false
    ) as is_vote_review_input,
    designs.vote.min_agreement
from scored as arms
inner join designs using (study)
left join scored as reviews
    on
        arms.study = reviews.study
        and reviews.is_scored
        and reviews.model = coalesce(designs.reviewer, arms.model)
        and reviews.step = if(arms.step = 'verbose_scoring', 'review', arms.step || '+review')
