models:
  - name: judge_answers
    description: >
      One row per attempt at a similarity request, checked against the schema that was requested. A
      and B are as the model saw them. A response that is not valid has no verdict, scores or
      fields.
    data_tests:
      - unique_key:
          arguments: {columns: [attempt_id]}
    columns:
      - name: attempt_id
        description: The attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('responses'), field: attempt_id}
      - {name: request_id, description: The request.}
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - name: step
        description: >
          The prompt: a method with one prompt, extract_theme, extract_course, extract_outcomes,
          abstract, review, NAME+review, embedding or imported.
      - {name: started_at, description: "When the attempt began, in UTC."}
      - name: status
        description: >
          The first that applies of failed, wrong_model, prompt_cut, refused, truncated, empty,
          unparseable, missing_field, invalid_value, out_of_range, valid.
      - name: is_answer
        description: Whether the provider returned a response, valid or not.
      - {name: served_model, description: The model name that the provider reported.}
      - {name: read_method, description: "The parsing method: direct, extracted or repaired."}
      - {name: closer, description: "The overall verdict: A or B."}
      - name: theme_sim_a
        description: Similarity of story A to the anchor in abstract theme, 0 to 1.
      - name: theme_sim_b
        description: Similarity of story B to the anchor in abstract theme, 0 to 1.
      - {name: closer_by_theme, description: "The story closer in abstract theme: A, B or NONE."}
      - name: course_sim_a
        description: Similarity of story A to the anchor in course of action, 0 to 1.
      - name: course_sim_b
        description: Similarity of story B to the anchor in course of action, 0 to 1.
      - {name: closer_by_course, description: "The story closer in course of action: A, B or NONE."}
      - name: outcomes_sim_a
        description: Similarity of story A to the anchor in outcomes, 0 to 1.
      - name: outcomes_sim_b
        description: Similarity of story B to the anchor in outcomes, 0 to 1.
      - {name: closer_by_outcomes, description: "The story closer in outcomes: A, B or NONE."}
      - {name: fields, description: "Every field of the schema as text, in one JSON object."}
      - {name: vector, description: An embedding model's vector for one story.}
      - {name: weights, description: A hash of the embedding model's weights.}
      - {name: is_synthetic, description: True for simulated data.}
      - {name: build_id, description: The dbt invocation that parsed this attempt.}
