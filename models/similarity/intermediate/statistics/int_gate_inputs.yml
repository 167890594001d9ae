models:
  - name: int_gate_inputs
    description: >
      One row per model, tunable step and labelled triple: the gate's inputs and the review's
      effect.
    columns:
      - {name: study, description: The study's name.}
      - {name: step, description: The scoring step.}
      - {name: model, description: The model's name.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - name: triple_rank
        description: "The rank of the triple's stories, from 1. Copies in either order share it."
      - name: margins
        description: "The margin of each aspect, in the order of judge_gates.aspects."
      - {name: widest_margin, description: The largest absolute margin.}
      - {name: n_none, description: Number of aspects that favour neither story.}
      - name: swap_disagrees
        description: Whether the two orders disagree; null until both are collected.
      - {name: status, description: The status of the scoring response.}
      - {name: review_status, description: The status of its review.}
      - {name: is_correct, description: Whether the verdict before review is the label.}
      - name: gain
        description: "1 if the review corrects an error, -1 if it introduces one, otherwise 0."
