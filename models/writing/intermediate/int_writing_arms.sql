with studies as (
    select
        study,
        library_id,
        definition ->> 'seed' as seed,
        (definition ->> 'checks_per_story')::integer as checks_per_story,
        (definition ->> 'checks_per_call')::integer as checks_per_call,
        (definition ->> 'opening_words')::integer as opening_words
    from {{ ref('studies') }}
    where task = 'writing'
)

select
    arms.arm_id,
    studies.*,
    arms.model,
    coalesce(arms.requested_model, arms.model) as requested_model,
    arms.factors ->> 'step' as step,
    arms.factors ->> 'condition' as condition,
    arms.provider = 'imported' as is_imported,
    is_imported and coalesce(arms.requested_model, '') = 'people' as is_person,
    arms.provider = 'transformers'
    and coalesce(arms.settings ->> 'structured', '') != 'false' as is_constrained,
    arms.is_planned or is_imported as is_planned,
    arms.planned_calls,
    arms.is_synthetic
from {{ ref('arms') }} as arms
inner join studies using (study)
where arms.task = 'writing'
