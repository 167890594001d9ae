models:
  - name: check_labels
    description: One row per check and person who labelled it, with their latest label.
    data_tests:
      - unique_key:
          arguments: {columns: [story_id, constraint_id, labeller]}
    columns:
      - name: story_id
        description: "The story's id, which is that of its request."
        data_tests:
          - relationships:
              arguments: {to: ref('stories'), field: story_id}
      - {name: study, description: The study's name.}
      - {name: writer, description: "The writer's name in the study file, or in the imported file."}
      - {name: condition, description: "`free` or `assigned`. An imported story is free."}
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: element, description: The constraint's element.}
      - {name: category, description: The constraint's category.}
      - {name: is_assigned, description: True when the writer was told to meet this constraint.}
      - {name: labeller, description: The name given at import.}
      - {name: holds, description: Whether they found that the story meets the constraint.}
      - name: story_probability
        description: The story's probability of being on the sheet, as recorded when it was drawn.
      - name: probability
        description: >
          The check's probability of being on the sheet, given that it was drawn for judging.
      - name: is_representative
        description: >
          False once the writer and condition have over 5% more stories than the sheet was drawn
          from. Such labels correct no rate.
      - {name: is_synthetic, description: True when the study's models are simulated.}
