seeds:
  - name: pick_words
    description: The fields that a list of picks may have, and the words that retract a pick.
    data_tests:
      - unique_key:
          arguments: {columns: [kind, pattern]}
    columns:
      - name: kind
        description: >
          The name of a `pick`, its `reason`, a `label` on it, or a `flag` that must be true; of the
          closing `note`, or of an `aside`. A `rejection` is a clause that says "not this one".
      - {name: pattern, description: "A regular expression (RE2), matched in any case."}
