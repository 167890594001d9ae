models:
  - name: int_initial_verdicts
    description: One row per row of int_ordered_triples, with its request and its verdict.
    columns:
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - {name: step, description: The method that gave the verdict.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: is_swapped, description: True when B was shown first.}
      - name: sample
        description: The response's number among those requested for a vote, from 1.
      - {name: key, description: A hash of the three stories in the order shown.}
      - {name: label, description: "A or B, from text_a_is_closer; null when the row has no label."}
      - {name: cosine_a, description: Cosine of the anchor's and A's embeddings.}
      - {name: cosine_b, description: Cosine of the anchor's and B's embeddings.}
      - {name: parent_attempt_ids, description: "For abstract, the nine extractions shown."}
      - {name: request_id, description: "The request that gives this verdict, once it can be sent."}
      - {name: attempt_id, description: The deciding attempt.}
      - {name: status, description: As in judge_scores.}
      - {name: closer, description: "The verdict, with A and B as in the data file."}
