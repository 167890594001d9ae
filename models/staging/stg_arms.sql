select
    arm_id,
    study,
    task,
    model,
    provider,
    requested_model,
    prompt_id,
    settings::json as settings,
    factors::json as factors,
    terms::json as terms,
    system_prompt,
    template,
    response_schema,
    provider = 'simulated' as is_synthetic
from {{ source('raw', 'arms') }}
where study not in ({{ select_removed_studies() }})
