{{ config(materialized='view', schema='intermediate') }}

select distinct
    study,
    library_id as document_id
from {{ ref('int_selection_arms') }}
