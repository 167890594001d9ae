models:
  - name: placed_checks
    description: >
      One row per drawn check and judge, with the request and the position in which the judge is
      shown it.
    data_tests:
      - unique_key:
          arguments: {columns: [story_id, arm_id, ordinal]}
    columns:
      - name: story_id
        description: "The story's id, which is that of its request."
        data_tests:
          - relationships:
              arguments: {to: ref('stories'), field: story_id}
      - {name: study, description: The study's name.}
      - {name: arm_id, description: The judge's arm.}
      - {name: ordinal, description: "The constraint's position in the library, from 1."}
      - {name: is_assigned, description: True when the writer was told to meet this constraint.}
      - {name: request_id, description: "The request's id, for `storyprobe show`."}
      - {name: number, description: Its number in the request's list.}
      - {name: options, description: "That list, as library ordinals."}
      - {name: is_synthetic, description: True when the study's models are simulated.}
