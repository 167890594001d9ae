{{ config(materialized='view') }}

select
    document_id,
    kind,
    content
from {{ ref('stg_documents') }}
