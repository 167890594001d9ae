models:
  - name: int_verdict_dependencies
    description: >
      One row per abstract or embedding arm and ordered triple, with the extractions or vectors that
      its verdict depends on.
    columns:
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - {name: key, description: A hash of the three stories in the order shown.}
      - name: attempt_ids
        description: "Their deciding attempts: story by story, aspect by aspect."
      - name: blocking_status
        description: The status that blocks the verdict; null if all dependencies are valid.
