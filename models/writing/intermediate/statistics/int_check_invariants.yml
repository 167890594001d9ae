models:
  - name: int_check_invariants
    description: >
      One row per story and judge, with flags that validation expects to be true. They are
      aggregated here because a study has about forty checks per story and judge.
    columns:
      - {name: study, description: The study's name.}
      - {name: story_and_judge, description: The story's id and the judge's name.}
      - {name: is_story_valid, description: True when the story's status is `valid`.}
      - {name: has_unique_constraints, description: True when no constraint is checked twice.}
      - name: has_correct_assigned_flags
        description: True when `is_assigned` matches `stories.assigned`.
      - name: has_all_assigned_checks
        description: True when every assigned constraint is checked.
      - name: has_verdicts_iff_parsed
        description: True when exactly the parsed checks have a verdict.
      - {name: has_evidence, description: True when every check that holds has a yes and evidence.}
      - name: has_correct_unsupported_statuses
        description: True when `unsupported` marks exactly the yes verdicts that do not hold.
