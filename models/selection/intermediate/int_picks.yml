models:
  - name: int_picks
    description: >
      One row per response and pick. The match's columns are null unless the pick is a constraint
      that the run was offered.
    columns:
      - name: attempt_id
        description: The attempt that returned the response.
        data_tests:
          - relationships:
              arguments: {to: ref('int_selection_responses'), field: attempt_id}
      - {name: pick_number, description: "The pick's position in the response, from 1."}
      - {name: list_position, description: "The constraint's position in the run's list, from 1."}
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: element, description: The constraint's element.}
      - name: match_method
        description: >
          `number` (a list number); `exact`; `normalized` (case, punctuation or accents differed);
          `typo`; `reworded` (an article, a spelling or a label); `shortened`; or `ruled` (by the
          study's rulings).
      - {name: unmatched_text, description: "The pick as written, if it has no match."}
      - {name: unmatched_cause, description: Why it has none; see `unmatched_picks`.}
      - name: build_id
        description: The dbt invocation that parsed the attempt; incremental models filter on it.

unit_tests:
  - name: picks_resolve_only_to_offered_constraints
    model: int_picks
    overrides: {macros: {is_incremental: false}}
    given:
      - input: ref('constraints')
        rows:
          - {library_id: l, constraint_id: c1, ordinal: 1}
          - {library_id: l, constraint_id: c2, ordinal: 2}
          - {library_id: l, constraint_id: c3, ordinal: 3}
      - input: ref('int_offered_lists')
        format: sql
        rows: select 'r' as request_id, [2, 1] as options, true as has_order
      - input: ref('int_pick_matches')
        rows:
          - {library_id: l, text: One, constraint_id: c1, match_method: exact}
          - {library_id: l, text: Three, constraint_id: c3, match_method: exact}
          - {library_id: l, text: Tow, constraint_id: c2, match_method: typo}
      - input: ref('int_inexact_pick_texts')
        rows: [{library_id: l, text: Tow}]
      - input: ref('int_rulings')
        rows: [{study: s, ruling_key: tow}]
      - input: ref('int_parsed_picks')
        format: csv
        rows: |
          study,library_id,request_id,pick_number,answer_format,text
          s,l,r,1,text,One
          s,l,r,2,text,Three
          s,l,r,3,text,Tow
          s,l,r,4,text,Four
          s,l,r,5,numbers,1
          s,l,r,6,numbers,3
    expect:
      format: csv
      rows: |
        pick_number,constraint_id,list_position,unmatched_cause
        1,c1,2,
        2,,,not_offered
        3,,,ruled_out
        4,,,unknown
        5,c2,1,
        6,,,not_offered
