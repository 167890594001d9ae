models:
  - name: answer_fields
    description: One row per field of a valid response; in an array of objects, per item and field.
    config:
      meta: {study_by: arms.arm_id}
    data_tests:
      - unique_key:
          arguments: {columns: [attempt_id, place, item]}
    columns:
      - name: attempt_id
        description: The attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('answers'), field: attempt_id}
      - {name: request_id, description: The request.}
      - {name: arm_id, description: The model and template that the request belongs to.}
      - {name: path, description: "The field's name, after its array's if any: `checks.holds`."}
      - {name: name, description: The field's own name.}
      - name: item
        description: Its object's position in the array, from 1. Null at the top level.
      - {name: place, description: "The field's position in the schema, from 1."}
      - name: value
        description: >
          The value as text: a choice as the schema spells it, `true` or `false`, a list as JSON.
      - {name: number, description: The value of a numeric field.}
      - {name: is_choice, description: Whether the schema lists the values allowed.}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
