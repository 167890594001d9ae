select
    document_id,
    kind,
    content
from {{ source('raw', 'documents') }}
