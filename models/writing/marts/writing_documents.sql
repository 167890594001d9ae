{{ config(materialized='view', schema='intermediate') }}

-- Sheets and labels are omitted because their content names the study.
select
    study,
    unnest([terms ->> 'the library', terms ->> 'the premises']) as document_id
from {{ ref('arms') }}
where task = 'writing'
