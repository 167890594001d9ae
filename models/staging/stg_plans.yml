models:
  - name: stg_plans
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
      - {name: is_current, description: True for the study's latest plan.}
