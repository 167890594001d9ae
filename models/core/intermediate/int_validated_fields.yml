models:
  - name: int_validated_fields
    description: One row per response and schema field, with the validation result.
    columns:
      - {name: attempt_id, description: The attempt.}
      - name: parent
        description: The array of objects that the field is in; empty at the top level.
      - {name: name, description: The field's name.}
      - {name: item_index, description: "Its object's position in that array, from 1."}
      - {name: field_index, description: "The field's position in the schema, from 1."}
      - {name: value, description: The value as text. Null if it is missing or of another type.}
      - {name: number, description: The value of a numeric field.}
      - {name: is_choice, description: Whether the schema lists the values allowed.}
      - name: is_object_array
        description: Whether it is an array whose items have their own rows.
      - name: error
        description: "`unparseable`, `missing_field`, `invalid_value`, `out_of_range`, or null."
      - name: has_unknown_field
        description: >
          Whether its object has a field that is neither in the schema nor a known remark.
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
