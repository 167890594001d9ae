models:
  - name: attempt_audit
    description: One row per finished attempt, for validation to check that none is lost.
    columns:
      - name: attempt_id
        description: The attempt.
        data_tests: [unique]
      - {name: study, description: The study's name.}
      - {name: is_read, description: Whether it is in `responses` and its request is stored.}
