seeds:
  - name: finish_reasons
    description: >
      Maps finish reasons and error codes to outcomes. Gateways forward them between formats, so one
      table covers all providers. With an unlisted reason, only closed JSON counts as complete.
    data_tests:
      - unique_key:
          arguments: {columns: [finish_reason]}
    columns:
      - {name: finish_reason, description: "The provider's finish reason, in lower case."}
      - name: outcome
        description: Why generation ended, in provider-neutral terms.
        data_tests:
          - accepted_values:
              arguments: {values: [complete, truncated, refused, failed]}
