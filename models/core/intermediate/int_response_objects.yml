models:
  - name: int_response_objects
    description: >
      One row per response that is parsed by schema, unwrapped, and one per item of its arrays of
      objects.
    columns:
      - {name: attempt_id, description: The attempt.}
      - {name: arm_id, description: The arm.}
      - {name: read_method, description: "`direct`, `extracted` or `repaired`."}
      - {name: parent, description: The array that the object is in; empty for the response itself.}
      - {name: item_index, description: "Its position in that array, from 1."}
      - {name: object, description: The JSON. Null if the response is unparseable.}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
