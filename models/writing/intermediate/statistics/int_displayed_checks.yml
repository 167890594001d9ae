models:
  - name: int_displayed_checks
    description: >
      One row per story, constraint and judge, for the constraints that were assigned or received a
      yes from any judge. An unchecked constraint has one row with a null `judge`.
    columns:
      - {name: study, description: The study's name.}
      - {name: story_id, description: "The story, as in `stories`."}
      - {name: ordinal, description: The constraint's position in the library.}
      - {name: category, description: The constraint's category.}
      - {name: is_assigned, description: True when the constraint was assigned to the story.}
      - {name: text, description: The constraint's text.}
      - {name: judge, description: The judge's name.}
      - {name: status, description: The check's status.}
      - {name: holds, description: True for a yes with verified evidence.}
      - {name: is_echo, description: True when the evidence only repeats the constraint's words.}
      - {name: evidence, description: "The judge's quotation, or an empty string."}
