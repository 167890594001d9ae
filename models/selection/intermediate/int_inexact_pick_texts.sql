{{ config(materialized='incremental') }}

with texts as (
    select distinct
        library_id,
        text
    from {{ ref('int_parsed_picks') }}
    -- No constraint approaches this length, and comparing such text is slow.
    where answer_format = 'text' and strlen(text) <= 10000 and {{ is_in_current_build() }}
)

select texts.*
from texts
anti join {{ ref('constraints') }} using (library_id, text)
{% if is_incremental() %}
    anti join {{ this }} using (library_id, text)
{% endif %}
