with items as (
    select
        document_id as library_id,
        generate_subscripts(content ->> '$[*]', 1) as ordinal,
        unnest(
            from_json(
                content,
                '[{"constraint_id": "text", "element": "text", "category": "text", "text": "text",
                   "axes": [{"dimension": "text", "code": "text", "name": "text"}]}]'
            ),
            max_depth := 2
        )
    from {{ ref('stg_documents') }}
    where kind = 'library'
)

select
    library_id,
    constraint_id,
    element,
    category,
    text,
    ordinal::smallint as ordinal,
    axes
from items
