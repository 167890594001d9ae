{{ config(materialized='view') }}

select
    study,
    ruling_key,
    text,
    constraint_id
from {{ ref('int_rulings') }}
