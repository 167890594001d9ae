models:
  - name: int_json_documents
    description: One row per response without a fault, with its JSON document.
    columns:
      - {name: attempt_id, description: The attempt.}
      - {name: request_id, description: The request.}
      - {name: arm_id, description: The model and template that the request belongs to.}
      - {name: read_method, description: "`direct`, `extracted` or `repaired`."}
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
