models:
  - name: int_triple_errors
    description: "One row per judged triple, with its stories and its rank by errors."
    columns:
      - {name: study, description: The study's name.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - name: error_rank
        description: "The rank by number of incorrect judgments, from 1 for the most."
      - {name: triple_count, description: Number of judged triples in the study.}
      - {name: label, description: "A, B or missing."}
      - {name: anchor_text, description: The anchor story.}
      - {name: text_a, description: Story A.}
      - {name: text_b, description: Story B.}
