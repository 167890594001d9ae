{{ config(materialized='view') }}

{{ union_task_models('calls', [
    'request_id', 'study', 'step', 'model', 'status', 'is_planned', 'attempts', 'answers',
    'attempt_id', 'served_model', 'read_method', 'parent_attempt_ids', 'inputs', 'arm_id',
    'is_synthetic'
]) }}
