{{ config(materialized='view') }}

{% set markup_bytes_per_check = 150 %}

with check_sizes as (
    select
        study,
        story_id,
        sum({{ markup_bytes_per_check }} + coalesce(strlen(evidence), 0)) as byte_count
    from {{ ref('checks') }}
    where is_assigned or said_yes
    group by all
),

ranked as (
    select
        stories.study,
        stories.story_id,
        stories.writer,
        stories.condition,
        stories.status,
        coalesce(stories.premise, '') as premise,
        stories.text,
        coalesce(stories.words, 0) as word_count,
        strlen(stories.text) + coalesce(check_sizes.byte_count, 0) as byte_count,
        count(*) over (partition by stories.study) as story_count,
        row_number() over (
            partition by stories.study, stories.writer, stories.condition, stories.status
            order by md5(stories.story_id)
        ) as stratum_rank
    from {{ ref('stories') }} as stories
    left join check_sizes using (study, story_id)
    where stories.text != ''
)

select
    * exclude (byte_count),
    row_number() over sample_order as sample_rank,
    sum(byte_count) over sample_order - byte_count as preceding_bytes
from ranked
-- Round-robin over writers, conditions and statuses, so that a sample includes every stratum.
window sample_order as (
    partition by study
    order by status != 'valid' and stratum_rank > 2, stratum_rank, status != 'valid', md5(story_id)
)
