{{ config(
    materialized='incremental',
    pre_hook=['{{ enable_zstd_compression() }}', '{{ load_patterns("pick_words") }}'],
    post_hook={'sql': '{{ reset_compression() }}', 'transaction': false}
) }}

{% set item_structure = '[{"constraint": "text", "reason": "text", "compatibility": "text"}]' %}

with nonstandard as (
    select * from {{ ref('int_nonstandard_responses') }}
    where {{ is_in_current_build() }}
),

-- The standard format is the picks followed by the note, as an array or as the schema object.
documents as (
    select
        documents.*,
        nonstandard.* exclude (attempt_id, build_id),
        case when nonstandard.attempt_id is null then documents.document end as standard_json,
        regexp_matches(standard_json, '^\s*\{') as is_object,
        from_json(
            if(is_object, standard_json ->> 'selections', standard_json), '{{ item_structure }}'
        ) as entries,
        if(entries[-1]['constraint'] is null, entries[:-2], entries) as pick_entries
    from {{ ref('int_json_documents') }} as documents
    inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
    left join nonstandard using (attempt_id)
    where arms.answer_format = 'text' and {{ is_in_current_build('documents.build_id') }}
),

parsed as (
    select
        documents.* exclude (picks, reasons, compatibility, is_recognized),
        coalesce(documents.picks, list_transform(pick_entries, lambda pick: pick['constraint']))
            as pick_texts,
        coalesce(documents.reasons, list_transform(pick_entries, lambda pick: pick['reason']))
            as pick_reasons,
        coalesce(
            documents.compatibility,
            if(is_object, standard_json ->> 'compatibility', entries[-1]['compatibility'])
        ) as compatibility,
        coalesce(documents.is_recognized, standard_json is not null)
        and ambiguous.attempt_id is null as is_recognized,
        -- Without a closing bracket, only the final note shows that the list is complete.
        (documents.is_closed or documents.ends_with_note)
        and (documents.is_finished or documents.has_array is not false) as is_complete
    from documents
    left join {{ ref('int_ambiguous_responses') }} as ambiguous using (attempt_id)
)

select
    attempt_id,
    request_id,
    arm_id,
    read_method,
    (is_recognized and is_complete) is true
    and list_bool_or(
        list_transform(pick_reasons, lambda reason: {{ contains_rejection('reason') }})
    ) is not true
    -- An empty list beside prose may mean that the picks are in the prose.
    and (len(pick_texts) > 0 or not regexp_matches(prefix || suffix, '\pL')) as is_parsed,
    if(is_parsed, pick_texts, []) as picks,
    if(is_parsed, pick_reasons, []) as reasons,
    compatibility,
    build_id
from parsed

union all by name

select * from {{ ref('int_number_lists') }}  -- noqa: AM04
where {{ is_in_current_build() }}
