with libraries as (
    select
        library_id,
        list({ 'ordinal': ordinal, 'constraint_id': constraint_id }) as items
    from {{ ref('constraints') }}
    group by library_id
),

-- Each story has a fixed permutation of the library, so a larger sample contains every smaller one.
-- The md5 expressions determine stored request ids: never change them.
drawn as (
    select
        stories.story_id,
        stories.study,
        stories.is_synthetic,
        left(md5(stories.story_id || stories.text), 16) as story_key,
        list_sort(list_transform(libraries.items, lambda item: {
            'is_other': not list_contains(stories.assigned, item['constraint_id']),
            'sort_key': md5_number_lower(
                concat_ws(' ', arms.seed, stories.story_id, item['ordinal'])
            ),
            'item': item
        }))[:arms.checks_per_story] as draws
    from {{ ref('stories') }} as stories
    inner join {{ ref('int_writing_arms') }} as arms using (arm_id)
    inner join libraries on stories.library_id = libraries.library_id
    where stories.status = 'valid'
),

unnested as (
    select
        * exclude (draws),
        generate_subscripts(draws, 1) as draw,
        unnest(draws, recursive := true)
    from drawn
)

select
    story_id,
    study,
    story_key,
    constraint_id,
    ordinal::smallint as ordinal,
    not is_other as is_assigned,
    draw::smallint as draw,
    is_synthetic
from unnested
