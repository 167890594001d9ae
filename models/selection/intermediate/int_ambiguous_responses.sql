{{ config(materialized='incremental') }}

with libraries as (
    select
        library_id,
        list(lower(rtrim(text, '.'))) as texts
    from {{ ref('constraints') }}
    group by library_id
),

prose as (
    select
        extracted.attempt_id,
        extracted.build_id,
        extracted.prefix,
        extracted.is_final,
        arms.budget is null as is_free_budget,
        lower(extracted.document) as lowercase_json,
        -- With a fixed budget, picks in the prefix would already cause a count mismatch.
        lower(if(is_free_budget, extracted.prefix, '') || extracted.suffix) as prose_text,
        case
            when strlen(prose_text) > 1
                then list_filter(libraries.texts, lambda text: contains(prose_text, text))
        end as quoted_texts
    from {{ ref('int_extracted_json') }} as extracted
    inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
    inner join libraries using (library_id)
    where
        arms.answer_format = 'text'
        and extracted.document is not null
        and {{ is_in_current_build('extracted.build_id') }}
)

select
    attempt_id,
    build_id
from prose
where
    len(list_filter(quoted_texts, lambda text: not contains(lowercase_json, text))) > 0
    -- With a free budget, no count reveals a pick that the prose adds or retracts.
    or is_free_budget and (
        not is_final
        or len(quoted_texts) = 0 and regexp_matches(prefix, '(?m)^\s*(?:[-*•]|\d+[.)])\s')
    )
