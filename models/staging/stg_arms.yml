models:
  - name: stg_arms
    description: One row per model and template that any plan has named.
    columns:
      - {name: arm_id, description: "The arm: one model with one template."}
      - {name: study, description: The study's name.}
      - {name: task, description: The study's task.}
      - {name: model, description: The model's name in the study file.}
      - {name: provider, description: The provider that serves the model.}
      - {name: requested_model, description: The model id sent to the provider.}
      - {name: prompt_id, description: A hash of the system prompt and template.}
      - {name: settings, description: The model settings from the study file.}
      - {name: factors, description: The arm's factor levels in the task's design.}
      - {name: terms, description: "Everything that alters the arm's requests, by name."}
      - {name: system_prompt, description: The system prompt.}
      - {name: template, description: "The user's message, with placeholders."}
      - {name: response_schema, description: The JSON schema that responses must follow.}
      - {name: is_synthetic, description: True for simulated data.}
