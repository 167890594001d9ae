models:
  - name: constraint_axes
    description: >
      One row per library, constraint and axis. An axis is keyed by element, category, dimension and
      code.
    config:
      meta: {study_by: studies.library_id}
    data_tests:
      - unique_key:
          arguments: {columns: [library_id, constraint_id, dimension, code]}
    columns:
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: element, description: The constraint's element.}
      - {name: category, description: The constraint's category.}
      - {name: dimension, description: The attribute of which the axis is one value.}
      - {name: code, description: The axis's abbreviation.}
      - {name: axis, description: The axis's full name.}
      - name: weight
        description: The share of a pick that goes to this axis. A constraint's weights sum to 1.

unit_tests:
  - name: axis_weights_split_by_dimension_then_value
    model: constraint_axes
    given:
      - input: ref('constraints')
        format: sql
        rows: |
          select 'l' as library_id, 'c' as constraint_id, 'e' as element, 'k' as category, [
            {dimension: 'identity', code: 'M', name: 'Male'},
            {dimension: 'identity', code: 'Q', name: 'Queer'},
            {dimension: 'region', code: 'EA', name: 'Euro-American'}
          ] as axes
    expect:
      rows: [{code: M, weight: 0.25}, {code: Q, weight: 0.25}, {code: EA, weight: 0.5}]
