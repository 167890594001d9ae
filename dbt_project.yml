name: storyprobe
profile: storyprobe

model-paths: [models]
seed-paths: [seeds]
macro-paths: [dbt_project/macros]
test-paths: [dbt_project/tests]
# dbt would otherwise search the default directories, which hold no dbt files.
analysis-paths: []
snapshot-paths: []

flags:
  send_anonymous_usage_stats: false
  use_colors: false

on-run-start: "{{ storyprobe.begin_build() }}"
on-run-end: "{{ storyprobe.end_build(results) }}"

vars:
  # Must match storyprobe/tasks/registry.py, which dbt cannot import.
  tasks: [selection, similarity, writing]

models:
  storyprobe:
    +materialized: table
    +persist_docs: {relation: true, columns: true}
    staging: {+materialized: view}

seeds:
  storyprobe:
    +schema: seeds
    +persist_docs: {relation: true, columns: true}
