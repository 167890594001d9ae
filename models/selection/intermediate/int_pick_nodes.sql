{{ config(
    materialized='incremental',
    pre_hook=['{{ load_patterns() }}', '{{ load_patterns("pick_words") }}']
) }}

{% set value_pattern = '\\s*:\\s*"(?:[^"\\\\]|\\\\.)*"\\s*' %}
{% set picks_pattern = '(?:\\s*\\{\\s*"constraint"' ~ value_pattern
    ~ ',\\s*"reason"' ~ value_pattern ~ '\\}\\s*,?)+\\s*' %}
{% set note_pattern = '\\s*"compatibility"' ~ value_pattern %}
{% set standard_pattern = [
    '\\s*\\[' ~ picks_pattern ~ '(?:\\{' ~ note_pattern ~ '\\}\\s*)?\\]\\s*',
    '\\s*\\{\\s*"selections"\\s*:\\s*\\[' ~ picks_pattern ~ '\\]\\s*,' ~ note_pattern ~ '\\}\\s*',
] | join('|') %}
{% set max_depth = 5 %}
{% set camel_case_pattern = '(\\p{Ll})(\\p{Lu})' %}

-- json_tree is avoided because it copies the whole document into each node.
with recursive nodes as (
    select
        documents.attempt_id,
        documents.build_id,
        arms.library_id,
        []::bigint[] as index_path,
        null::text as name,
        false as is_in_item,
        documents.document::json as node
    from {{ ref('int_json_documents') }} as documents
    inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
    where
        arms.answer_format = 'text'
        and documents.document is not null
        and not (
            documents.is_closed and regexp_full_match(documents.document, '{{ standard_pattern }}')
        )
        and {{ is_in_current_build('documents.build_id') }}

    union all

    select
        attempt_id,
        build_id,
        library_id,
        list_append(index_path, generate_subscripts(children, 1)) as index_path,
        unnest(child_names) as name,
        is_item as is_in_item,
        unnest(children) as node
    from (
        select
            * exclude (node),
            name is null and len(index_path) > 0 as is_item,
            json_keys(node) as child_names,
            (node -> '$[*]') || (node -> '$.*') as children
        from nodes
        where
            len(index_path) < {{ max_depth }}
            and not contains(lower(coalesce(name, '')), 'compat')
    )
),

libraries as (
    select
        library_id,
        flatten(list(distinct string_split(lower(element || ' ' || element || 's'), ' ')))
            as element_words
    from {{ ref('constraints') }}
    group by library_id
),

annotated as (
    select
        *,
        json_type(node) as json_type_name,
        json_type_name in ('ARRAY', 'OBJECT') as is_container,
        case when not is_container or lower(name) like '%compat%' then node ->> '$' end as value,
        case
            when is_container then list_filter(
                regexp_extract_all(
                    lower(regexp_replace(name, '{{ camel_case_pattern }}', '\1 \2', 'g')), '\pL+'
                ),
                lambda word: not regexp_full_match(word, {{ expand_pattern('<wrapper>') }})
            )
        end as non_wrapper_words,
        case when is_container then json_keys(node) end as child_names
    from nodes
    inner join libraries using (library_id)
)

select
    attempt_id,
    index_path,
    is_in_item,
    json_type_name,
    value,
    case
        when is_container and value is not null then 'note'
        when
            is_container
            and (len(index_path) = {{ max_depth }} or len(child_names) > list_unique(child_names))
            then 'unknown_container'
        when is_container and (name is null or len(non_wrapper_words) = 0) then 'wrapper'
        when is_container and list_has_all(element_words, non_wrapper_words) then 'element'
        when is_container then 'unknown_container'
        when name is null then 'bare_pick'
        when coalesce(value, '') = '' then 'blank'
        {% for role in ['pick', 'reason', 'label', 'note', 'aside'] %}
            when regexp_full_match(name, {{ expand_pattern('<' ~ role ~ '>', 'pick_words') }})
                then '{{ role }}'
        {% endfor %}
        when
            regexp_full_match(name, {{ expand_pattern('<flag>', 'pick_words') }})
            and value = 'true'
            then 'label'
        else 'unknown'
    end as role,
    build_id
from annotated
