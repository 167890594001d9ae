with datasets as (
    select
        document_id as dataset_id,
        from_json(content, '{"triples": [{
            "anchor_id": "text", "a_id": "text", "b_id": "text", "label": "text",
            "key": "text", "swapped_key": "text", "columns": "json"
        }]}').triples as entries
    from {{ ref('stg_documents') }}
    where
        kind = 'triples'
        and document_id in (select studies.dataset_id from {{ ref('studies') }} as studies)
),

unnested as (
    select
        dataset_id,
        generate_subscripts(entries, 1)::integer as triple_row,
        unnest(entries, recursive := true)
    from datasets
)

select
    studies.study,
    unnested.triple_row,
    unnested.anchor_id,
    unnested.a_id,
    unnested.b_id,
    unnested.label,
    unnested.key is not null as has_texts,
    unnested.key,
    unnested.swapped_key,
    unnested.columns,
    row_number() over (partition by studies.study, unnested.key order by unnested.triple_row)
        as copy_number,
    studies.is_synthetic
from unnested
inner join {{ ref('studies') }} as studies using (dataset_id)
