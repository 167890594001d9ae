# Sections appended to every report. Task-specific sections are in each task's report.yml.
sections:
  - title: Data quality
    text: Every call that the study needs is counted here, under its status.
    shows_cautions: false
    term_columns: [status]
    cards: [excluded]
    tables:
      - {from: call_statuses, name: data_quality, filters: [model, status], cards: excluded}
      - {from: model_usage, columns: model calls cost_usd calls_unpriced served_models first_day last_day}
      - {from: notes}
