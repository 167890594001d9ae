models:
  - name: story_embeddings
    description: >
      One row per valid story and embedding model. Every vector is of the same number of opening
      words.
    data_tests:
      - unique_key:
          arguments: {columns: [story_id, embedder]}
    columns:
      - name: story_id
        description: "The story's id, which is that of its request."
        data_tests:
          - relationships:
              arguments: {to: ref('stories'), field: story_id}
      - {name: study, description: The study's name.}
      - {name: writer, description: "The writer's name in the study file, or in the imported file."}
      - {name: is_person, description: True for imported stories by people.}
      - {name: condition, description: "`free` or `assigned`. An imported story is free."}
      - name: premise
        description: The premise that it was written on, if any. Null until the story is requested.
      - {name: embedder, description: The embedding model's name in the study file.}
      - {name: status, description: "The request's status, or `too_short`."}
      - {name: vector, description: "The opening's embedding, of length 1."}
      - name: weights
        description: A hash of the embedding model. Vectors with different ones cannot be compared.
      - {name: opening_words, description: How many words of each story are embedded.}
      - name: request_id
        description: "The request's id, for `storyprobe show`."
        data_tests:
          - relationships:
              arguments: {to: ref('writing_calls'), field: request_id}
      - {name: is_synthetic, description: True when the study's models are simulated.}
