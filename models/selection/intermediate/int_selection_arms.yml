models:
  - name: int_selection_arms
    description: One row per selection arm, with its factors as columns.
    columns:
      - {name: arm_id, description: The model and template that the request belongs to.}
      - {name: study, description: The study's name.}
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: model, description: The model's name in the study file.}
      - {name: variant, description: "The variant's name, or `default`."}
      - {name: model_label, description: "The model's name, with any variant's in brackets."}
      - {name: instruction, description: The instruction type (system prompt).}
      - {name: condition, description: "1-1, 1-2, 2-1, 2-2 or 3."}
      - {name: element, description: "The one element offered, if only one."}
      - {name: stage, description: 1 or 2.}
      - name: budget
        description: K, the number of picks requested; null when the model decides.
      - {name: quota, description: The picks requested per element in condition 3.}
      - name: prompt_id
        description: A hash of the system prompt and template. The wording is in `raw.arms`.
      - name: is_constrained
        description: True under constrained decoding, which is not the paper's protocol.
      - name: answer_format
        description: >
          `text` for quoted constraints with reasons, which is the paper's protocol, or `numbers`
          for list numbers.
      - name: has_decoder_bias
        description: >
          True when constrained decoding enumerated the constraints' texts, so that picks depend on
          shared first words. No analysis of preferences uses such a run.
      - {name: is_person, description: True for a person's imported response.}
      - {name: is_synthetic, description: True for simulated data.}
      - name: replications
        description: Runs in the current plan; zero for an arm that has left it.
