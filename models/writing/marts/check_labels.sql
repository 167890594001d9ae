with sheet_rows as (
    select
        document_id as sheet_id,
        generate_subscripts(content -> '$.rows[*]', 1) as sheet_row,
        unnest(from_json(content -> 'rows', '[{"story_id": "text", "constraint_id": "text",
            "story_key": "text", "pool": "integer",
            "story_probability": "double", "probability": "double"}]'), max_depth := 2)
    from {{ ref('stg_documents') }}
    where kind = 'sheet'
),

pools as (
    select
        story_id,
        count(*) over (partition by study, writer, condition) as pool
    from {{ ref('stories') }}
    where status = 'valid'
),

-- A label applies to one exact text. Stories added after a sheet was drawn could not be sampled.
sheets as (
    select
        sheet_rows.*,
        pools.pool <= 1.05 * sheet_rows.pool as is_representative
    from sheet_rows
    inner join pools using (story_id)
    semi join {{ ref('drawn_checks') }} using (story_key)
),

labels as (
    select
        document_id,
        content ->> 'labeller' as labeller,
        (content ->> 'revision')::integer as revision,
        unnest(from_json(
            content -> 'labels',
            '[{"sheet_id": "text", "sheet_row": "integer", "holds": "boolean"}]'
        ), max_depth := 2)
    from {{ ref('stg_documents') }}
    where kind = 'labels'
),

latest_labels as (
    select
        sheets.story_id,
        sheets.constraint_id,
        labels.labeller,
        arg_max(labels.holds, (labels.revision, labels.document_id)) as holds
    from labels
    inner join sheets using (sheet_id, sheet_row)
    group by all
),

-- Sheets are nested, so the inclusion probability of a check is that of the largest labeled sheet.
inclusion_probabilities as (
    select
        story_id,
        constraint_id,
        bool_or(sheets.is_representative) as is_representative,
        arg_max(story_probability, (sheets.is_representative, story_probability))
            as story_probability,
        arg_max(probability, (sheets.is_representative, probability)) as probability
    from sheets
    where sheet_id in (select labels.sheet_id from labels)
    group by all
)

select
    latest_labels.story_id,
    stories.study,
    stories.writer,
    stories.condition,
    latest_labels.constraint_id,
    constraints.element,
    constraints.category,
    list_contains(stories.assigned, latest_labels.constraint_id) as is_assigned,
    latest_labels.labeller,
    latest_labels.holds,
    inclusion_probabilities.story_probability,
    inclusion_probabilities.probability,
    inclusion_probabilities.is_representative,
    stories.is_synthetic
from latest_labels
inner join inclusion_probabilities using (story_id, constraint_id)
inner join {{ ref('stories') }} as stories using (story_id)
inner join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
