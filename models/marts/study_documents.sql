{{ config(materialized='view') }}

with referenced as (
    select
        study,
        document_id
    from {{ ref('stg_plans') }}
    union
    select
        case when starts_with(content, '{') then try(content ->> 'study') end as study,
        document_id
    from {{ ref('stg_documents') }}
    where kind != 'story'
    union
    select
        study,
        document_id
    from ({{ union_task_models('documents', ['study', 'document_id']) }})
)

select
    study,
    document_id
from referenced
semi join {{ ref('studies') }} using (study)
where document_id is not null
