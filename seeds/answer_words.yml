seeds:
  - name: answer_words
    description: The markers and words that response parsing recognizes.
    data_tests:
      - unique_key:
          arguments: {columns: [kind, pattern]}
    columns:
      - name: kind
        description: >
          `reasoning_start` and `reasoning_end` enclose reasoning. `filler` is an ignored token, and
          `marker` the pattern of an unknown special token. `disowning` retracts the JSON beside it,
          and `revision` the JSON before it. A `sign_off` opens a sentence that may follow a
          response. A `wrapper` is a word in the name of a field that contains the response, and a
          `remark` a field that is allowed outside the schema. A `choice_label` may precede a
          choice. An `error_word` makes a finish reason a failure.
      - {name: pattern, description: "A regular expression (RE2), matched in any case."}
      - {name: note, description: The models that produce it.}
