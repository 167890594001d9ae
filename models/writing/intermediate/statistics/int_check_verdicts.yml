models:
  - name: int_check_verdicts
    description: One row per checked story and constraint, with its verdicts, labels and weights.
    columns:
      - {name: study, description: The study's name.}
      - {name: story_id, description: "The story, as in `stories`."}
      - {name: constraint_id, description: The constraint's id in the library.}
      - {name: writer, description: The writer's name.}
      - {name: condition, description: "`free` or `assigned`."}
      - {name: element, description: The constraint's element.}
      - {name: category, description: The constraint's category.}
      - {name: is_assigned, description: True when the constraint was assigned to the story.}
      - {name: verdict, description: The mean of `holds` over the judges that gave a verdict.}
      - {name: lenient_verdict, description: "As `verdict`, but an unsupported yes counts as yes."}
      - {name: non_echo_verdict, description: "As `verdict`, but an echo counts as no."}
      - name: non_self_verdict
        description: "As `verdict`, but excluding judges that are the writer's model."
      - {name: judges, description: The judges' names.}
      - {name: judge_verdicts, description: "Each judge's `holds`, in the order of `judges`."}
      - {name: label, description: The mean of the representative labels.}
      - {name: labelers, description: The labelers' names.}
      - name: labeler_verdicts
        description: "Each labeler's `holds`, in the order of `labelers`."
      - {name: story_index, description: The story's zero-based index within the study.}
      - {name: sampling_weight, description: A labeled check's inverse inclusion probability.}
      - name: element_weight
        description: The check's weight in a rate. It balances the elements of assigned stories.
