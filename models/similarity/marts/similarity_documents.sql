{{ config(materialized='view', schema='intermediate') }}

-- Earlier data sets are included, since their stories may have responses.
select distinct
    plans.study,
    unnest(flatten([
        datasets.content ->> '$.triples[*].anchor_id',
        datasets.content ->> '$.triples[*].a_id',
        datasets.content ->> '$.triples[*].b_id',
        datasets.content ->> '$.stories[*]'
    ])) as document_id
from (
    select distinct
        study,
        document_id
    from {{ ref('stg_plans') }}
) as plans
inner join {{ ref('stg_documents') }} as datasets using (document_id)
where datasets.kind = 'triples'
