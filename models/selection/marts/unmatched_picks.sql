{{ config(materialized='incremental') }}

{#- Tokens are chunks of up to five letters (narrator matches narration), or single characters. #}
{% set token = get_unspaced_script_pattern() ~ '|\\pL{1,5}|\\pN+' %}

with picks as (
    select
        arms.study,
        attempts.run_id,
        picks.attempt_id,
        picks.pick_number,
        picks.unmatched_text as text,
        picks.unmatched_cause as cause,
        arms.library_id,
        coalesce(arms.element, '') as offered_element,
        arms.is_synthetic
    from {{ ref('int_picks') }} as picks
    inner join {{ ref('int_selection_attempts') }} as attempts using (attempt_id)
    inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
    where picks.unmatched_cause is not null and {{ is_in_current_build('picks.build_id') }}
),

texts as (
    select
        library_id,
        offered_element,
        text,
        row_number() over () as text_number
    from picks
    semi join {{ ref('int_inexact_pick_texts') }} using (library_id, text)
    where cause = 'unknown'
    group by library_id, offered_element, text
),

text_tokens as (
    select
        library_id,
        offered_element,
        text_number,
        unnest(list_distinct(
            regexp_extract_all({{ normalize_for_matching('text') }}, '{{ token }}')
        )) as token
    from texts
),

library_tokens as (
    select
        library_id,
        constraint_id,
        element,
        unnest(list_distinct(
            regexp_extract_all({{ normalize_for_matching('text') }}, '{{ token }}')
        )) as token
    from {{ ref('constraints') }}
    semi join texts using (library_id)
),

-- Rare tokens have higher weights. Integer weights make the sum independent of order.
weighted as (
    select
        *,
        (
            1000 * ln(
                1 + count(distinct constraint_id) over (partition by library_id)
                / count(*) over (partition by library_id, token)
            ) ^ 2
        )::integer as weight
    from library_tokens
),

norms as (
    select
        *,
        sqrt(sum(weight) over (partition by library_id, constraint_id)) as norm
    from weighted
),

-- Cosine similarity without the norm of the text, which is constant across its candidates.
scores as (
    select
        text_tokens.text_number,
        norms.constraint_id,
        sum(norms.weight) / any_value(norms.norm) as score
    from text_tokens
    inner join norms using (library_id, token)
    where text_tokens.offered_element in ('', norms.element)
    group by all
),

ranked as (
    select
        text_number,
        min(row(-score, constraint_id), 2) as top_matches
    from scores
    group by text_number
)

select
    picks.study,
    picks.run_id,
    picks.attempt_id,
    picks.pick_number,
    picks.text,
    {{ build_ruling_key('picks.text') }} as ruling_key,
    picks.cause,
    if(picks.cause = 'unknown', ranked.top_matches[1][2], null) as nearest_id,
    if(picks.cause = 'unknown', ranked.top_matches[2][2], null) as second_id,
    picks.is_synthetic
from picks
left join texts using (library_id, offered_element, text)
left join ranked on texts.text_number = ranked.text_number
