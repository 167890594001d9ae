models:
  - name: numbered_categories
    description: One row per library and category.
    config:
      meta: {study_by: studies.library_id}
    data_tests:
      - unique_key:
          arguments: {columns: [library_id, element, category]}
    columns:
      - {name: library_id, description: The library.}
      - {name: element, description: The element.}
      - {name: category, description: The category within that element.}
      - {name: supply, description: Constraints in the category.}
      - {name: category_number, description: The category's position in the library (from 0).}
