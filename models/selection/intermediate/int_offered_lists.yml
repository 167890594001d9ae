models:
  - name: int_offered_lists
    description: One row per selection request sent.
    columns:
      - {name: request_id, description: "The arm's id, a hyphen and the unit."}
      - name: options
        description: The `ordinal` of each constraint offered, in the order shown.
      - name: has_order
        description: False when that order is unknown; list positions are then null.
