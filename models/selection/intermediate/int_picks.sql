{{ config(materialized='incremental') }}

with picks as (
    select * from {{ ref('int_parsed_picks') }}
    where {{ is_in_current_build() }}
),

ruling_matches as (
    select
        rulings.study,
        texts.library_id,
        texts.text,
        rulings.constraint_id,
        'ruled' as match_method
    from {{ ref('int_inexact_pick_texts') }} as texts
    inner join {{ ref('int_rulings') }} as rulings
        on {{ build_ruling_key('texts.text') }} = rulings.ruling_key
),

text_matches as (
    select
        picks.*,
        -- A ruling overrides automatic matching, even if its constraint_id is null.
        if(ruling_matches.study is null, matches.constraint_id, ruling_matches.constraint_id)
            as constraint_id,
        coalesce(ruling_matches.match_method, matches.match_method) as match_method
    from picks
    left join {{ ref('int_pick_matches') }} as matches using (library_id, text)
    left join ruling_matches using (study, library_id, text)
    where picks.answer_format = 'text'
),

number_matches as (
    select
        picks.*,
        requests.options[try_cast(picks.text as integer)] as ordinal
    from picks
    inner join {{ ref('int_offered_lists') }} as requests using (request_id)
    where picks.answer_format = 'numbers'
),

identified as (
    select * from text_matches
    union all
    select
        number_matches.* exclude (ordinal),
        constraints.constraint_id,
        'number' as match_method
    from number_matches
    left join {{ ref('constraints') }} as constraints using (library_id, ordinal)
),

positioned as (
    select
        identified.*,
        constraints.element,
        list_position(requests.options, constraints.ordinal) as option_index,
        requests.has_order
    from identified
    left join {{ ref('constraints') }} as constraints using (library_id, constraint_id)
    inner join {{ ref('int_offered_lists') }} as requests using (request_id)
)

select
    attempt_id,
    pick_number,
    if(has_order, option_index, null) as list_position,
    -- A constraint that was not offered in this run is unmatched.
    if(option_index is null, null, constraint_id) as constraint_id,
    if(option_index is null, null, element) as element,
    if(option_index is null, null, match_method) as match_method,
    if(option_index is null, text, null) as unmatched_text,
    case
        when option_index is not null then null
        when positioned.constraint_id is not null or positioned.match_method = 'number'
            then 'not_offered'
        when positioned.match_method = 'ruled' then 'ruled_out'
        else 'unknown'
    end as unmatched_cause,
    build_id
from positioned
