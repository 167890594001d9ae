models:
  - name: int_schema_fields
    description: >
      One row per arm and field of its response schema, except in tasks with a custom parser.
    columns:
      - {name: arm_id, description: The arm.}
      - name: parent
        description: The array of objects that the field is in; empty at the top level.
      - {name: name, description: The field's name.}
      - {name: field_index, description: "Its position in the schema, from 1."}
      - {name: is_only_field, description: Whether its object has no other field.}
      - {name: is_required, description: Whether the schema requires it.}
      - {name: json_type_name, description: Its JSON type.}
      - {name: item_type, description: "For an array, the type of its items."}
      - {name: enum_values, description: The values allowed; empty for any.}
      - {name: is_score, description: Whether it is a number with no range of its own.}
      - {name: minimum, description: The minimum value.}
      - {name: maximum, description: The maximum value.}
      - {name: min_items, description: The minimum array length.}
      - {name: max_items, description: The maximum array length.}

unit_tests:
  - name: schema_fields_are_flattened_with_default_score_bounds
    model: int_schema_fields
    overrides: {macros: {list_tasks_with_custom_parser: "['custom']"}}
    given:
      - input: ref('stg_arms')
        rows:
          - arm_id: a
            task: example
            response_schema: >-
              {"required": ["score"], "properties": {
              "score": {"type": "number"},
              "checks": {"type": "array", "items": {"type": "object", "required": ["number"],
              "properties": {"number": {"type": "integer", "maximum": 9}}}}}}
          - {arm_id: b, task: custom, response_schema: '{"properties": {"picks": {} } }'}
    expect:
      rows:
        - {name: score, field_index: 1, is_required: true, minimum: 0, maximum: 1}
        - {name: checks, field_index: 2, is_required: false, minimum: null, maximum: null}
        - {name: number, field_index: 3, is_required: true, minimum: null, maximum: 9}
