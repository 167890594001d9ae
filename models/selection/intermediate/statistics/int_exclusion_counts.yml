models:
  - name: int_exclusion_counts
    description: >
      One row per analysis sample, element, model and cause, over the default variant's runs.
    columns:
      - {name: study, description: The study's name.}
      - {name: sample_number, description: The sort key of the sample.}
      - {name: sample, description: The analysis that could use the runs.}
      - {name: element_ordinal, description: The sort key of the element.}
      - {name: element, description: The element in the `categories` sample. Otherwise null.}
      - {name: model, description: The model's name in the study.}
      - {name: cause, description: Either `used` or the reason for exclusion.}
      - {name: n_runs, description: Runs with this cause.}
