models:
  - name: int_ranked_embeddings
    description: One row per valid embedding, with the key that matches stories across writers.
    columns:
      - {name: study, description: The study's name.}
      - {name: story_id, description: "The story, as in `stories`."}
      - {name: writer, description: The writer's name.}
      - {name: condition, description: "`free` or `assigned`."}
      - {name: premise, description: "The story's premise, or an empty string."}
      - {name: embedder, description: The embedding model's name.}
      - {name: weights, description: Identifies the embedding model's weights.}
      - {name: opening_words, description: Number of words embedded.}
      - {name: is_person, description: True for imported stories by people.}
      - {name: vector, description: The embedding of the story's opening.}
      - name: premise_rank
        description: The story's pseudorandom rank among its writer's stories on that premise.
