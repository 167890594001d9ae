models:
  - name: studies
    description: One row per study, as last planned.
    data_tests:
      - unique_key:
          arguments: {columns: [study]}
    columns:
      - {name: study, description: The study's name.}
      - {name: task, description: The study's task.}
      - {name: plan_id, description: The row of `raw.plans` that is current.}
      - {name: planned_at, description: "When the definition last changed, in UTC."}
      - {name: is_synthetic, description: True for simulated data.}
      - name: library_id
        description: "The library that it is about, if any."
        data_tests:
          - relationships:
              arguments: {to: ref('constraints'), field: library_id}
      - name: dataset_id
        description: "The data set that it is about, if any."
        data_tests:
          - relationships:
              arguments: {to: ref('documents'), field: document_id}
      - {name: definition, description: "Every setting of the study file, defaults included."}
