{{ config(materialized='incremental', pre_hook='{{ load_patterns("pick_words") }}') }}

with nodes as (
    select * from {{ ref('int_pick_nodes') }}
    where {{ is_in_current_build() }}
),

-- An item is an object's fields, or a pick given as a plain string.
items as (
    select
        attempt_id,
        if(role = 'bare_pick', index_path, index_path[:-2]) as item_path,
        -- An unparseable list item becomes a null pick, which invalidates the response.
        bool_or(role not in ('note', 'aside')) as is_pick,
        any_value(value) filter (role in ('pick', 'bare_pick')) as text,
        string_agg(value, ' ' order by index_path) filter (role = 'reason') as reason,
        any_value(value) filter (role = 'note') as note,
        case
            when text is null then is_pick and not bool_or(is_in_item or role = 'bare_pick')
            else
                count(*) filter (role = 'pick') > 1
                or bool_or(role = 'unknown' or role = 'label' and {{ contains_rejection('value') }})
        end as is_ambiguous
    from nodes
    where role not in ('blank', 'wrapper', 'element', 'unknown_container')
    group by attempt_id, item_path
),

lists as (
    select
        attempt_id,
        list(text order by item_path) filter (is_pick) as picks,
        list(reason order by item_path) filter (is_pick) as reasons,
        arg_max(note, item_path) as compatibility,
        count(distinct item_path[:-2]) filter (is_pick) as list_count,
        count(note) = 1 and arg_max(note is not null, item_path) as ends_with_note,
        bool_or(is_ambiguous) as has_ambiguous_item
    from items
    group by attempt_id
),

containers as (
    select
        attempt_id,
        build_id,
        bool_or(json_type_name = 'ARRAY') as has_array,
        count(*) filter (role = 'element') as element_count,
        bool_or(role = 'unknown_container') as has_unknown_container
    from nodes
    group by attempt_id, build_id
)

select
    attempt_id,
    not containers.has_unknown_container
    and lists.has_ambiguous_item is not true
    -- One of several lists may be a draft or the rejected items, unless each names an element.
    and coalesce(lists.list_count, 0) <= greatest(containers.element_count, 1)
    and (containers.has_array or lists.picks is not null) as is_recognized,
    containers.has_array,
    coalesce(lists.ends_with_note, false) as ends_with_note,
    coalesce(lists.picks, []) as picks,
    coalesce(lists.reasons, []) as reasons,
    lists.compatibility,
    containers.build_id
from containers
left join lists using (attempt_id)
