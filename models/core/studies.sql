select
    plans.study,
    plans.task,
    plans.plan_id,
    plans.planned_at,
    plans.is_synthetic,
    case when documents.kind = 'library' then document_id end as library_id,
    case when documents.kind != 'library' then document_id end as dataset_id,
    plans.definition
from {{ ref('stg_plans') }} as plans
left join {{ ref('stg_documents') }} as documents using (document_id)
where plans.is_current
