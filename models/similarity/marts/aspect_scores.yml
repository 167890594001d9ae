models:
  - name: aspect_scores
    description: >
      One row per valid first verdict of judge_scores and aspect that it judged. A and B are the
      data file's, also where the model saw them swapped.
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, step, triple_row, is_swapped, sample, aspect]}
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - {name: step, description: The method that gave the verdict.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: is_swapped, description: True when B was shown first.}
      - name: sample
        description: The response's number among those requested for a vote, from 1.
      - {name: aspect, description: "theme, course, outcomes, or a custom method's own."}
      - name: sim_a
        description: >
          Similarity of story A to the anchor, 0 to 1; null where the step gives no scores.
      - {name: sim_b, description: "Similarity of story B to the anchor, 0 to 1."}
      - {name: margin, description: A's score minus B's.}
      - {name: closer, description: "The story closer in this aspect: A, B or NONE."}
      - {name: weight, description: The aspect's weight in the gate.}
      - {name: label, description: "A or B, from text_a_is_closer; null when the row has no label."}
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - name: attempt_id
        description: The deciding attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('judge_answers'), field: attempt_id}
      - {name: is_synthetic, description: True in a simulated study.}
