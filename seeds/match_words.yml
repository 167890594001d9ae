seeds:
  - name: match_words
    description: The English words that matching treats specially, in picks and libraries alike.
    config:
      column_types: {word: text, standard: text}
    columns:
      - {name: word, description: "In lower case, without apostrophes."}
      - name: kind
        description: >
          A `filler` is ignored. A `negation` may not be cut from a constraint's opening. A `label`
          may occur in a label. A `spelling` is normalized to its standard, and so is an `ending`
          after three letters or more.
      - {name: standard, description: What a spelling or an ending is normalized to.}
