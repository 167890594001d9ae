models:
  - name: int_triple_verdicts
    description: >
      One row per judgment, with the columns that comparisons, report cards and validation derive
      from it.
    columns:
      - {name: study, description: The study's name.}
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: method, description: "The method, as in judgments."}
      - {name: model, description: "The model's name; for a vote, the voters' names joined by +."}
      - {name: judgment, description: "The model, method and row, as one identifier."}
      - {name: status, description: As in judgments.}
      - {name: closer, description: As in judgments.}
      - {name: is_correct, description: As in judgments.}
      - name: triple_key
        description: >
          Identifies the triple by its stories, whichever row it has and whichever story is A.
      - name: copy_number
        description: "Numbers a system's scored triples that share a triple_key, from 1."
      - {name: correct_story_id, description: The story that the label names.}
      - {name: outcome, description: "Not asked, Failed, Right, Wrong or No label."}
      - name: detail
        description: "The verdict, status, review and agreement, as text for the report."
      - {name: has_verdict, description: Whether closer is not null.}
      - {name: expects_verdict, description: Whether the status implies a verdict.}
      - name: unreviewed_closer
        description: The first verdict; null if the triple is routed to review.
      - {name: equals_label, description: Whether closer is the label; null if either is null.}
