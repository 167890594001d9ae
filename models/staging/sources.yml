sources:
  - name: raw
    description: Append-only records from the collectors. All other tables derive from them.
    tables:
      - name: documents
        description: Libraries, data sets and stories, each under its content hash.
        columns:
          - {name: document_id, description: A content hash.}
          - {name: kind, description: The document type.}
          - {name: content, description: The document's content.}
      - name: plans
        description: One row each time a study's definition changed.
        columns:
          - {name: plan_id, description: One state of the study's definition.}
          - {name: study, description: The study's name.}
          - {name: task, description: The study's task.}
          - {name: planned_at, description: Orders a study's plans.}
          - {name: is_synthetic, description: True for simulated data.}
          - {name: document_id, description: A content hash.}
          - {name: definition, description: Every setting of the study.}
          - {name: arms, description: "The plan's arms, each with its number of requests."}
      - name: arms
        description: "One row per model and template: settings, factors and wording."
        columns:
          - {name: arm_id, description: "The arm: one model with one template."}
          - {name: study, description: The study's name.}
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
      - name: requests
        description: One row per request sent, with its template inputs.
        columns:
          - {name: request_id, description: "The arm's id, a hyphen and the unit."}
          - {name: arm_id, description: "The arm: one model with one template."}
          - {name: unit, description: The request's identifier within its arm.}
          - name: options
            description: The `ordinal` of each constraint offered, in the order shown.
          - {name: inputs, description: The values of the template's placeholders.}
          - {name: parent_attempt_id, description: The response that the request quotes.}
          - {name: prompt_chars, description: Characters in the prompt.}
          - {name: prompt_words, description: Words in the prompt.}
      - name: intents
        description: One row written before each send, with the cost reserved.
        columns:
          - {name: attempt_id, description: The attempt.}
          - {name: request_id, description: "The arm's id, a hyphen and the unit."}
          - {name: created_at, description: When the row was written.}
          - {name: is_paid, description: Whether the attempt can cost money.}
          - {name: reserved_input_tokens, description: Upper bound on billed input tokens.}
          - {name: reserved_output_tokens, description: Upper bound on billed output tokens.}
          - {name: reserved_usd, description: "Upper bound on the cost, in US dollars."}
          - {name: batch_id, description: "The batch id, if sent in a batch."}
      - name: attempts
        description: One row per finished attempt, with the unmodified response body.
        columns:
          - {name: attempt_id, description: The attempt.}
          - {name: request_id, description: "The arm's id, a hyphen and the unit."}
          - {name: started_at, description: When the attempt began.}
          - {name: finished_at, description: When it ended.}
          - {name: envelope, description: The body's format.}
          - {name: endpoint, description: The endpoint URL.}
          - {name: sent, description: The parameters sent.}
          - {name: batch_id, description: "The batch id, if sent in a batch."}
          - {name: http_status, description: The HTTP status.}
          - {name: failure, description: "The failure type, if there is no response."}
          - {name: is_oversized, description: Whether the body was truncated at the size limit.}
          - {name: billed_input_tokens, description: Input tokens billed.}
          - {name: billed_output_tokens, description: Output tokens billed.}
          - {name: price, description: Dollars per million tokens at the time.}
          - {name: charged_usd, description: The amount charged to the budget.}
          - {name: body, description: The unmodified response body.}
      - name: batch_events
        description: One row per state change of a provider batch.
        columns:
          - {name: event_id, description: The event.}
          - {name: batch_id, description: "The batch id, if sent in a batch."}
          - {name: study, description: The study's name.}
          - {name: model, description: The model's name in the study file.}
          - {name: created_at, description: When the row was written.}
          - {name: state, description: The batch's new state.}
          - {name: provider_batch_id, description: The provider's id for the batch.}
          - {name: detail, description: The provider's message.}
      - name: format
        description: One row, with the format's version.
        columns:
          - {name: version, description: The format of `raw` and the journal.}
  - name: main
    description: Written by the hooks around a build.
    tables:
      - name: build_info
        description: One row that records the state of the last build.
        columns:
          - {name: logic_version, description: "A hash of the models, macros and seeds."}
          - {name: raw_rows, description: The rows of `raw` that the marts reflect.}
          - {name: is_complete, description: Whether the last build completed.}
          - {name: is_reused, description: Whether it reused the rows of the previous build.}
          - {name: rules, description: A hash of the tasks and of the studies' parsing rules.}
          - name: own_models
            description: A hash of the inputs of the last build of user-defined models.
