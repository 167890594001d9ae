select
    study,
    document_id
from {{ ref('stg_plans') }}
where task = 'toy'
