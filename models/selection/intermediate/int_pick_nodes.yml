models:
  - name: int_pick_nodes
    description: >
      One row per JSON node of a selection response that deviates from the requested format, with
      its role.
    columns:
      - {name: attempt_id, description: The attempt that returned the response.}
      - {name: index_path, description: The node's position at each level of the document.}
      - {name: is_in_item, description: Whether its parent is an item of an array.}
      - {name: json_type_name, description: Its JSON type.}
      - {name: value, description: Its text.}
      - name: role
        description: >
          pick, bare_pick, reason, label, note, aside, blank or unknown; for an array or object,
          wrapper, element or unknown_container.
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
