models:
  - name: judgments
    description: "One row per study, model, method and triple: the final verdict."
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, method, triple_row]}
    columns:
      - name: study
        description: The study's name.
        data_tests:
          - relationships:
              arguments: {to: ref('triples'), field: study}
      - {name: model, description: "The model's name; for a vote, the voters' names joined by +."}
      - name: method
        description: >
          The method, as in the study file; embedding for an embedding model, and imported for
          predictions made elsewhere.
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: closer, description: "The final verdict, A or B; null when there is none."}
      - name: is_weak
        description: Whether the gate finds the first response weak, or a vote's agreement is low.
      - name: is_correct
        description: >
          Whether the verdict is the label. False for a failure; null without a label or a text, or
          when pending.
      - name: status
        description: >
          valid; review_pending or review_failed, where the first verdict is retained; or else why
          there is no verdict, as in judge_scores.
      - {name: label, description: "A or B, from text_a_is_closer; null when the row has no label."}
      - {name: first_closer, description: The verdict before any review.}
      - {name: is_routed, description: Whether the method sends this triple to review.}
      - {name: review_status, description: The status of that review.}
      - name: agreement
        description: For a vote, the winner's share of all ballots, failed ones included.
      - {name: review_request_id, description: The review's request.}
      - {name: is_synthetic, description: True for simulated data.}
