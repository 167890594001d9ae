models:
  - name: int_triple_responses
    description: >
      One row per triple and response to quote: each first sample in the data file's story order,
      and its review.
    columns:
      - {name: study, description: The study's name.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: is_review, description: True for a review.}
      - name: method
        description: "The step, followed by the reviewed model if that is another one."
      - {name: model, description: The model that responded.}
      - {name: text, description: "Every field of the response, or else its cosines, one per line."}
