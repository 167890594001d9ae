models:
  - name: int_selection_attempts
    description: One row per attempt of a selection run, with its status.
    columns:
      - {name: attempt_id, description: The attempt that returned the response.}
      - name: run_id
        description: The run.
        data_tests:
          - relationships:
              arguments: {to: ref('stg_requests'), field: request_id}
      - {name: arm_id, description: The model and template that the request belongs to.}
      - {name: started_at, description: "When the attempt was sent, in UTC."}
      - {name: served_model, description: The model name that the provider reported.}
      - name: read_method
        description: "`direct`, `extracted` (from a fence or prose) or `repaired`."
      - {name: n_picks, description: Picks listed in the response.}
      - {name: n_matched, description: Distinct offered constraints among the picks.}
      - {name: status, description: "As in `runs`, for this attempt alone."}
      - name: is_answer
        description: Whether the provider returned a response, valid or not.
      - name: build_id
        description: The dbt invocation that parsed the attempt; incremental models filter on it.

unit_tests:
  - name: status_enforces_element_quotas_and_allows_empty_free_budget
    model: int_selection_attempts
    overrides: {macros: {is_incremental: false}}
    given:
      - input: ref('int_selection_arms')
        rows: [{arm_id: quota, budget: 2, quota: 1}, {arm_id: free}]
      - input: ref('responses')
        rows:
          - {attempt_id: even, arm_id: quota}
          - {attempt_id: uneven, arm_id: quota}
          - {attempt_id: nothing, arm_id: free}
      - input: ref('int_selection_responses')
        rows:
          - {attempt_id: even, is_parsed: true}
          - {attempt_id: uneven, is_parsed: true}
          - {attempt_id: nothing, is_parsed: true}
      - input: ref('int_picks')
        format: csv
        rows: |
          attempt_id,constraint_id,element,list_position
          even,e1,Event,1
          even,s1,Style,3
          uneven,e1,Event,1
          uneven,e2,Event,2
    expect:
      rows:
        - {attempt_id: even, status: valid}
        - {attempt_id: uneven, status: wrong_quota}
        - {attempt_id: nothing, status: valid}
