with judge_attempts as (
    select * exclude (vector, build_id) from {{ ref('int_judge_attempts') }}
)

select
    request_id,
    arm_id,
    attempt_id,
    status,
    read_method,
    served_model,
    closer,
    weights,
    attempts,
    answers,
    answer_number
from ({{ select_deciding_attempts('judge_attempts', 'request_id') }})
