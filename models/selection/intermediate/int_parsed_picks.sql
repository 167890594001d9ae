{{ config(materialized='view') }}

select
    responses.attempt_id,
    responses.request_id,
    arms.study,
    arms.library_id,
    arms.answer_format,
    responses.build_id,
    generate_subscripts(responses.picks, 1) as pick_number,
    unnest(responses.picks) as text
from {{ ref('int_selection_responses') }} as responses
inner join {{ ref('int_selection_arms') }} as arms using (arm_id)
