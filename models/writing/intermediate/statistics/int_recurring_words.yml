models:
  - name: int_recurring_words
    description: >
      One row per writer, kind and word that occurs in at least two of the writer's valid free
      stories. Stop words and the words of a story's premise are excluded.
    columns:
      - {name: study, description: The study's name.}
      - {name: writer, description: The writer's name.}
      - name: kind
        description: "`name`, counted in whole stories, or `word`, counted in openings."
      - {name: word, description: The name or word.}
      - {name: n_with, description: Number of the writer's stories that contain it.}
      - {name: n_stories, description: Number of the writer's stories searched.}
      - {name: share, description: "`n_with` divided by `n_stories`."}
      - {name: others_share, description: The same share over all other writers' stories.}
      - name: word_rank
        description: "The rank by `share` for a name, or by `share` minus `others_share` for a word."
