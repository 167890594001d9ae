models:
  - name: int_gate_summaries
    description: >
      One row per model and tunable step: the configured gate, and the counts that decide whether it
      can be tuned.
    columns:
      - {name: study, description: The study's name.}
      - {name: step, description: The scoring step.}
      - {name: model, description: The model's name.}
      - {name: n, description: Number of labelled triples.}
      - {name: n_distinct, description: "Number of those triples, ignoring copies."}
      - {name: n_correct, description: Number of correct verdicts before review.}
      - {name: n_review_failed, description: Number of triples whose review failed.}
      - name: n_review_missing
        description: Number of triples whose response or review is not collected.
      - name: n_swap_missing
        description: Number of triples whose swapped response is not collected.
      - {name: first_accuracy, description: n_correct / n.}
      - {name: aspects, description: As in judge_gates.}
      - {name: weights, description: As in judge_gates.}
      - {name: min_margin, description: As in judge_gates.}
      - {name: min_aspect_margin, description: As in judge_gates.}
      - {name: none_limit, description: As in judge_gates.}
      - {name: use_swap, description: As in judge_gates.}
      - {name: has_review_cost, description: Whether the reviewer has a priced review.}
      - name: call_cost_usd
        description: "The mean cost of the reviewer's reviews, or else of its calls for this step."
