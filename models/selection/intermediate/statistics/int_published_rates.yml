models:
  - name: int_published_rates
    description: One row per ratio of the paper, for each study that uses the published library.
    columns:
      - {name: study, description: The study's name.}
      - {name: element, description: The element.}
      - {name: category, description: The category. Null for an element's ratio.}
      - {name: published, description: The paper's rate ratio.}
      - {name: baseline, description: The element or category in the ratio's denominator.}
