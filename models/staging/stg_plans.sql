select
    plan_id,
    study,
    task,
    planned_at,
    is_synthetic,
    document_id,
    definition::json as definition,
    arms,
    is_current
from ({{ select_plans() }}) as plans
where study not in ({{ select_removed_studies() }})
