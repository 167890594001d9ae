models:
  - name: int_aspect_vote_counts
    description: >
      One row per model, scoring step and voting rule: the accuracy if the aspect scores had decided
      each labelled triple.
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name.}
      - {name: method, description: "The step, as in judge_scores."}
      - name: vote
        description: hard for the majority of the aspects; soft for their weighted margin.
      - {name: n, description: Number of scored triples.}
      - {name: n_correct, description: Number of correct votes.}
      - {name: helpful, description: Number of the model's errors that the vote corrects.}
      - {name: harmful, description: Number of errors that the vote introduces.}
      - {name: accuracy, description: n_correct / n.}
      - {name: gain, description: The vote's accuracy minus that of the model's verdicts.}
