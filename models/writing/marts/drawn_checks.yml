models:
  - name: drawn_checks
    description: >
      One row per valid story and constraint that it is checked for, which are those assigned and a
      random draw of the others.
    data_tests:
      - unique_key:
          arguments: {columns: [story_id, constraint_id]}
    columns:
      - {name: story_id, description: "The story's id, which is that of its request."}
      - {name: study, description: The study's name.}
      - name: story_key
        description: >
          A hash of the story's id and text, which begins the unit of each request that checks it.
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: ordinal, description: "The constraint's position in the library, from 1."}
      - {name: is_assigned, description: True when the writer was told to meet this constraint.}
      - name: draw
        description: >
          Its index in the sample, from 1, with assigned constraints first. No judge sees this
          order.
      - {name: is_synthetic, description: True when the study's models are simulated.}
