models:
  - name: stories
    description: One row per planned or imported story, with any status.
    data_tests:
      - unique_key:
          arguments: {columns: [story_id]}
    columns:
      - {name: story_id, description: "The story's id, which is that of its request."}
      - {name: study, description: The study's name.}
      - {name: writer, description: "The writer's name in the study file, or in the imported file."}
      - {name: is_person, description: True for imported stories by people.}
      - {name: is_imported, description: True when the story was written elsewhere.}
      - {name: condition, description: "`free` or `assigned`. An imported story is free."}
      - name: replication
        description: Its number for this writer and condition. Null if imported.
      - name: premise
        description: The premise that it was written on, if any. Null until the story is requested.
      - name: assigned
        description: The ids of the constraints that it was to meet, in the order shown.
      - {name: text, description: "The story, without any reasoning."}
      - {name: words, description: "Its length, in words between spaces."}
      - name: opening
        description: Its first `opening_words` words. Null if it is shorter, or not valid.
      - name: status
        description: >
          `valid`, `pending`, `refused`, `truncated`, `empty`, `unfinished` (the provider did not
          say that it ended) or a provider's fault.
      - name: attempt_id
        description: The deciding attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('responses'), field: attempt_id}
      - {name: library_id, description: "The study's library, as in `constraints`."}
      - name: arm_id
        description: "The arm: one model with one template."
        data_tests:
          - relationships:
              arguments: {to: ref('arms'), field: arm_id}
      - {name: is_synthetic, description: True when the study's models are simulated.}
