models:
  - name: int_triples
    description: One row per study and row of its data file.
    columns:
      - {name: study, description: The study's name.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: anchor_id, description: The anchor's document id; null when its text is missing.}
      - {name: a_id, description: Story A's document id.}
      - {name: b_id, description: Story B's document id.}
      - {name: label, description: "A or B, from text_a_is_closer; null when the row has no label."}
      - {name: has_texts, description: False when any of the three texts is missing.}
      - {name: key, description: A hash of the three stories in the file's order.}
      - {name: swapped_key, description: The same with A and B swapped.}
      - {name: columns, description: "The data file's other columns, as a JSON object."}
      - {name: copy_number, description: "Which of the file's copies of this triple it is, from 1."}
      - {name: is_synthetic, description: True for simulated data.}
