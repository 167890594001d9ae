models:
  - name: int_arm_run_counts
    description: One row per arm, with its planned and actual run counts.
    columns:
      - {name: arm_id, description: The arm.}
      - {name: study, description: The study's name.}
      - {name: planned_calls, description: Runs in the current plan.}
      - {name: runs, description: Rows of `runs` within the planned replications.}
