models:
  - name: run_counts
    description: One row per parsed run of the default variant and category that it picked from.
    data_tests:
      - unique_key:
          arguments: {columns: [study, run_number, category_number]}
    columns:
      - {name: study, description: The study's name.}
      - {name: run_number, description: The run's row in its study's count matrix (from 0).}
      - {name: category_number, description: The category's position in the library (from 0).}
      - {name: picks, description: Distinct constraints picked.}
