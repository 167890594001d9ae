models:
  - name: int_writing_arms
    description: One row per arm of a writing study, with the study's current settings.
    columns:
      - {name: arm_id, description: "The arm: one model with one template."}
      - {name: study, description: The study's name.}
      - {name: library_id, description: "The study's library, as in `constraints`."}
      - {name: seed, description: The study's seed.}
      - {name: checks_per_story, description: How many constraints each story is checked for.}
      - {name: checks_per_call, description: The maximum number of checks per request.}
      - {name: opening_words, description: How many words of each story are embedded.}
      - {name: model, description: The model's name in the study file.}
      - name: requested_model
        description: The provider's name for the model, or else the study's.
      - {name: step, description: "`story`, `check` or `embedding`."}
      - {name: condition, description: "`free` or `assigned`. An imported story is free."}
      - {name: is_imported, description: True when the story was written elsewhere.}
      - {name: is_person, description: True for imported stories by people.}
      - name: is_constrained
        description: >
          True when constrained decoding limited the judge's evidence to the story's words.
      - {name: is_planned, description: "True for an arm of the current plan, or an imported one."}
      - {name: planned_calls, description: How many requests the plan has for it.}
      - {name: is_synthetic, description: True when the study's models are simulated.}
