models:
  - name: int_judgment_counts
    description: >
      Counts of judgments: one row per system, one per system and status, and one per system and
      subset. A triple is scored if it has a label and its texts, and is not pending.
    columns:
      - {name: study, description: The study's name.}
      - {name: breakdown, description: "The row's grain: system, status or subset."}
      - {name: model, description: "The model's name; for a vote, the voters' names joined by +."}
      - {name: method, description: "The method, as in judgments."}
      - {name: status, description: The judgments' status; null unless breakdown is status.}
      - {name: subset, description: "weak, strong or no_signal; null unless breakdown is subset."}
      - {name: is_baseline, description: True for an embedding model.}
      - {name: has_review, description: Whether the method can send a verdict to review.}
      - {name: triples, description: "Number of triples, with or without a label."}
      - {name: chose_a, description: Number of verdicts for story A.}
      - {name: chose_b, description: Number of verdicts for story B.}
      - {name: n, description: Number of scored triples.}
      - {name: n_correct, description: Number of correct verdicts.}
      - {name: n_failed, description: Number of scored triples without a verdict.}
      - {name: n_answered, description: Number of scored triples with a verdict.}
      - {name: n_reviewed, description: Number of scored triples with a valid review.}
      - {name: n_review_failed, description: Number of scored triples whose review failed.}
      - {name: n_review_pending, description: Number of scored triples whose review is pending.}
      - {name: n_pending, description: Number of labelled triples that are pending.}
      - {name: n_missing_text, description: Number of labelled triples that lack a text.}
      - {name: n_unlabelled, description: Number of triples without a label.}
      - {name: helpful, description: Number of errors that a review corrected.}
      - {name: harmful, description: Number of errors that a review introduced.}
      - {name: accuracy, description: n_correct / n.}
      - {name: answered_accuracy, description: n_correct / n_answered.}
      - {name: first_accuracy, description: The accuracy before any review.}
      - {name: gain, description: The change in accuracy due to reviews.}
      - {name: study_triples, description: Number of triples in the study.}
