models:
  - name: story_vectors
    description: >
      One row per study, embedding model and row of the study's file of stories (Track B).
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, story_row]}
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - {name: story_row, description: "The story's position among the file's rows, from 1."}
      - {name: story_id, description: Its document id.}
      - {name: status, description: "The request's status, or missing_text."}
      - {name: vector, description: "The story's embedding, of length 1."}
      - {name: weights, description: A hash of the embedding model's weights.}
      - {name: request_id, description: The request that gives the vector.}
      - {name: is_synthetic, description: True for simulated data.}
