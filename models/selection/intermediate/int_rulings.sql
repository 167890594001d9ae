with entries as (
    select
        study,
        unnest(
            from_json(
                definition -> '$.reading.rulings', '[{"text": "text", "constraint_id": "text"}]'
            ),
            max_depth := 2
        )
    from {{ ref('studies') }}
)

select
    study,
    {{ build_ruling_key('text') }} as ruling_key,
    min(text) as text,
    min(constraint_id) as constraint_id
from entries
group by study, ruling_key
-- Conflicting rulings for the same key are discarded.
having count(distinct [entries.constraint_id]) = 1
