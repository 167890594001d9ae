models:
  - name: int_number_lists
    description: One row per complete response to a numbered list, with the numbers that it gives.
    columns:
      - {name: attempt_id, description: The attempt that returned the response.}
      - {name: request_id, description: The run.}
      - {name: arm_id, description: The model and template that the request belongs to.}
      - {name: read_method, description: "`direct`, or `extracted` from text that is not JSON."}
      - name: is_parsed
        description: Whether the text is one list of numbers, with no unrecognized content.
      - {name: picks, description: Each number as written.}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}

unit_tests:
  - name: number_list_must_be_unique_and_complete
    model: int_number_lists
    overrides: {macros: {is_incremental: false}}
    given:
      - {input: ref('answer_words'), rows: []}
      - input: ref('int_selection_arms')
        rows:
          - {arm_id: fixed, answer_format: numbers, budget: 2}
          - {arm_id: free, answer_format: numbers}
      - input: ref('responses')
        rows:
          - {attempt_id: json, arm_id: fixed, is_json: true, text: '{"selections": [3, 1]}'}
          - {attempt_id: plain, arm_id: fixed, is_finished: true, text: '3, 1'}
          - {attempt_id: unfinished, arm_id: fixed, is_finished: false, text: '3, 1'}
          - {attempt_id: two_lists, arm_id: fixed, text: '[3, 1] or [2, 4]'}
          - {attempt_id: prefix_fixed, arm_id: fixed, text: 'Besides 7: [3, 1]'}
          - {attempt_id: prefix_free, arm_id: free, text: 'Besides 7: [3, 1]'}
    expect:
      rows:
        - {attempt_id: json, is_parsed: true, picks: "['3', '1']"}
        - {attempt_id: plain, is_parsed: true, picks: "['3', '1']"}
        - {attempt_id: unfinished, is_parsed: false, picks: '[]'}
        - {attempt_id: two_lists, is_parsed: false, picks: '[]'}
        - {attempt_id: prefix_fixed, is_parsed: true, picks: "['3', '1']"}
        - {attempt_id: prefix_free, is_parsed: false, picks: '[]'}
