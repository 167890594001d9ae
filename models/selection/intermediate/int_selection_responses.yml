models:
  - name: int_selection_responses
    description: One row per complete selection response, with the picks that its JSON lists.
    config:
      meta: {parses_responses_of: selection}
    columns:
      - name: attempt_id
        description: The attempt that returned the response.
        data_tests:
          - relationships:
              arguments: {to: ref('responses'), field: attempt_id}
      - {name: request_id, description: The run.}
      - {name: arm_id, description: The model and template that the request belongs to.}
      - name: read_method
        description: "`direct`, `extracted` (from a fence or prose) or `repaired`."
      - name: is_parsed
        description: Whether the text is one list of picks, with no unrecognized content.
      - name: picks
        description: Each pick's text as written; null for an item with no constraint.
      - {name: reasons, description: Each pick's reason.}
      - {name: compatibility, description: The closing paragraph.}
      - name: build_id
        description: The dbt invocation that parsed the attempt; incremental models filter on it.
