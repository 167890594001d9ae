models:
  - name: int_study_constraints
    description: One row per study and constraint of its library.
    columns:
      - {name: study, description: The study's name.}
      - {name: ordinal, description: The constraint's position in the library (from 1).}
      - {name: constraint_id, description: The constraint.}
      - {name: element, description: The element.}
      - {name: category, description: The category.}
      - {name: text, description: The constraint's text.}
      - {name: category_number, description: The category's position in the library (from 0).}
      - {name: supply, description: The number of constraints in the category.}
