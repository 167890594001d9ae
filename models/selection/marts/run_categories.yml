models:
  - name: run_categories
    description: One row per parsed run and category that it was offered.
    config:
      meta: {study_by: runs.run_id}
    data_tests:
      - unique_key:
          arguments: {columns: [run_id, element, category]}
    columns:
      - name: run_id
        description: The run.
        data_tests:
          - relationships:
              arguments: {to: ref('runs'), field: run_id}
      - {name: element, description: The constraint's element.}
      - {name: category, description: The constraint's category.}
      - {name: picks, description: Distinct constraints picked here; zero when none.}
      - {name: supply, description: Constraints offered here.}
      - {name: run_status, description: The run's status. Statistics use `valid` runs only.}
      - {name: is_synthetic, description: True for simulated data.}
