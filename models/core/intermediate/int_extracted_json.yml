models:
  - name: int_extracted_json
    description: >
      One row per response that has no fault and is not plain JSON, with the extracted JSON and the
      surrounding prose.
    columns:
      - {name: attempt_id, description: The attempt.}
      - {name: request_id, description: The request.}
      - {name: arm_id, description: The model and template that the request belongs to.}
      - {name: read_method, description: "`extracted` from a fence or prose, or `repaired`."}
      - name: document
        description: >
          Valid JSON. Null unless there is exactly one JSON span, the surrounding prose passes
          is_plain_prose, and repair changed only punctuation.
      - name: is_closed
        description: Whether one pair of brackets encloses it. If not, its end may be missing.
      - {name: is_finished, description: Whether the finish reason is a normal stop.}
      - {name: prefix, description: The prose before it.}
      - {name: suffix, description: The prose after it.}
      - {name: is_final, description: Whether nothing but a sign-off follows it.}
      - {name: short_text, description: "The whole text, if it is a few words with no JSON."}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}

unit_tests:
  - name: extraction_requires_one_unretracted_json_span
    model: int_extracted_json
    overrides: {macros: {is_incremental: false}}
    given:
      - {input: ref('answer_words'), rows: []}
      - input: ref('responses')
        rows:
          - {attempt_id: fenced, is_json: false, text: "```json\n{\"a\": 1}\n```"}
          - {attempt_id: single_quotes, is_json: false, text: "{'a': 1}"}
          - {attempt_id: two_spans, is_json: false, text: '{"a": 1} or {"a": 2}'}
          - {attempt_id: retracted, is_json: false, text: '{"a": 1} Wait, no.'}
    expect:
      rows:
        - {attempt_id: fenced, read_method: extracted, document: '{"a": 1}'}
        - {attempt_id: single_quotes, read_method: repaired, document: '{"a": 1}'}
        - {attempt_id: two_spans, read_method: null, document: null}
        - {attempt_id: retracted, read_method: extracted, document: null}
