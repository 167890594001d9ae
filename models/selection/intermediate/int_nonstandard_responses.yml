models:
  - name: int_nonstandard_responses
    description: One row per selection response whose JSON deviates from the requested format.
    columns:
      - {name: attempt_id, description: The attempt that returned the response.}
      - {name: is_recognized, description: "Whether it is one list, with no unknown part."}
      - {name: has_array, description: False for a single pick outside any array.}
      - {name: ends_with_note, description: Whether its last item contains its only note.}
      - name: picks
        description: Each pick's text as written; null for an item with no constraint.
      - {name: reasons, description: Each pick's reason.}
      - {name: compatibility, description: The closing paragraph.}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
