models:
  - name: int_judge_arms
    description: >
      One row per arm of a similarity study, with what the study's current plan requires of it.
    columns:
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - name: step
        description: >
          The prompt: a method with one prompt, extract_theme, extract_course, extract_outcomes,
          abstract, review, NAME+review, embedding or imported.
      - {name: is_synthetic, description: True in a simulated study.}
      - {name: is_scored, description: "Whether the arm is planned, or its model has responses but is no longer planned."}
      - {name: is_planned, description: False for an arm that the study file has since dropped.}
      - {name: dataset_id, description: The content hash of the study's triples.}
      - {name: swap, description: Whether triples are also shown with A and B swapped.}
      - name: voter_rank
        description: The model's position among the voters, when this step gives its ballots.
      - {name: samples, description: Responses requested per triple and order.}
      - {name: methods, description: The study's methods whose first verdict depends on this arm.}
      - {name: min_agreement, description: The share of ballots below which a vote is weak.}
      - name: review_arm_id
        description: The arm that reviews this one's responses, if any does.
      - name: is_vote_review_input
        description: Whether a vote's review is shown this arm's response.
