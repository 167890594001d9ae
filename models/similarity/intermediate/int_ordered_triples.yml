models:
  - name: int_ordered_triples
    description: "One row per required initial verdict: arm, triple, order and sample."
    columns:
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - {name: step, description: The method that gave the verdict.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: is_swapped, description: True when B was shown first.}
      - name: sample
        description: The response's number among those requested for a vote, from 1.
      - {name: copy_number, description: "Which of the file's copies of this triple it is, from 1."}
      - {name: key, description: A hash of the three stories in the order shown.}
      - {name: anchor_id, description: The anchor's document id.}
      - {name: first_id, description: The story shown first.}
      - {name: second_id, description: The story shown second.}
      - {name: label, description: "A or B, from text_a_is_closer; null when the row has no label."}
