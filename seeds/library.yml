seeds:
  - name: constraint_library
    description: >
      The 200 narrative constraints from Appendix A of "Style over Story: Measuring LLM Narrative
      Preferences via Structured Selection", unchanged. One row per constraint.
    data_tests:
      - unique_key:
          arguments: {columns: [element, number]}
    columns:
      - {name: element, description: "Event, Style, Character or Setting."}
      - name: category
        description: One of five in the element.
        data_tests:
          - relationships:
              arguments: {to: ref('library_categories'), field: category}
      - {name: number, description: The paper's number within the element.}
      - {name: text, description: The constraint's text in the prompt., data_tests: [unique]}
      - {name: axis_codes, description: "The paper's codes, one per dimension, between bars."}

  - name: library_elements
    description: One row per element of the published library.
    columns:
      - {name: element, description: Its name., data_tests: [unique]}
      - {name: description, description: What its constraints govern.}

  - name: library_categories
    description: One row per category of the published library.
    columns:
      - name: element
        description: The element it belongs to.
        data_tests:
          - relationships:
              arguments: {to: ref('library_elements'), field: element}
      - {name: category, description: Its name., data_tests: [unique]}

  - name: library_axes
    description: >
      One row per axis of the published library. The paper reuses letters, so the key is category,
      dimension and code. Codes and names are the paper's; the names of the dimensions are ours.
    data_tests:
      - unique_key:
          arguments: {columns: [category, dimension, code]}
    columns:
      - {name: category, description: The category it describes.}
      - {name: dimension, description: The attribute of which this is one value.}
      - {name: code, description: The abbreviation in Appendix A.}
      - {name: name, description: The full name.}

  - name: library_constraint_axes
    description: >
      One row per constraint and axis. The codes MQ and FQ give two rows each, because the paper's
      Appendix I counts Male, Female and Queer apart.
    columns:
      - {name: constraint_id, description: "The element and number, as in event_01."}
      - {name: category, description: The constraint's category.}
      - {name: dimension, description: The axis's dimension.}
      - {name: code, description: The axis's code.}

  - name: published_rates
    description: The rate ratios in Table 2 and Appendix G of "Style over Story".
    columns:
      - {name: element, description: The element.}
      - name: category
        description: The category, or null in a row about the element itself.
        data_tests:
          - relationships:
              arguments: {to: ref('library_categories'), field: category}
      - name: rate_ratio
        description: Against Event, or against the element's baseline category.
      - {name: ci_low, description: Lower end of the 95% interval; null for a baseline.}
      - {name: ci_high, description: Upper end of the 95% interval; null for a baseline.}
