models:
  - name: arms
    description: One row per model and template that a study's plans have named.
    data_tests:
      - unique_key:
          arguments: {columns: [arm_id]}
    columns:
      - {name: arm_id, description: "The arm: one model with one template."}
      - name: study
        description: The study's name.
        data_tests:
          - relationships:
              arguments: {to: ref('studies'), field: study}
      - {name: task, description: The study's task.}
      - {name: model, description: The model's name in the study file.}
      - {name: provider, description: The provider that serves the model.}
      - {name: requested_model, description: The model id sent to the provider.}
      - {name: settings, description: The model settings from the study file.}
      - {name: factors, description: The arm's factor levels in the task's design.}
      - {name: terms, description: "Everything that alters the arm's requests, by name."}
      - {name: prompt_id, description: A hash of the system prompt and template.}
      - {name: system_prompt, description: The system prompt.}
      - {name: template, description: "The user's message, with placeholders."}
      - {name: response_schema, description: The JSON schema that responses must follow.}
      - {name: is_planned, description: False for an arm that the study has since dropped.}
      - {name: planned_calls, description: The requests that the current plan has for it.}
      - {name: is_synthetic, description: True for simulated data.}
