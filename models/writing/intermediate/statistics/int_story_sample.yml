models:
  - name: int_story_sample
    description: One row per story with text, in the order in which the report samples stories.
    columns:
      - {name: study, description: The study's name.}
      - {name: story_id, description: "The story, as in `stories`."}
      - {name: writer, description: The writer's name.}
      - {name: condition, description: "`free` or `assigned`."}
      - {name: premise, description: "The story's premise, or an empty string."}
      - {name: status, description: The story's status.}
      - {name: text, description: The story's text.}
      - {name: word_count, description: Number of words in the story.}
      - {name: story_count, description: Number of the study's stories with text.}
      - name: stratum_rank
        description: "The story's pseudorandom rank within its writer, condition and status."
      - {name: sample_rank, description: The story's rank in the sampling order.}
      - name: preceding_bytes
        description: The estimated page size of all stories with a lower `sample_rank`.
