models:
  - name: judge_scores
    description: >
      One row per study, model, step, triple, order and sample: every first verdict, with the gate's
      decision. A and B are the data file's, also where the model saw them swapped. FactUEP's
      aspects have columns here, and every aspect has rows in aspect_scores.
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, step, triple_row, is_swapped, sample]}
    columns:
      - {name: study, description: The study's name.}
      - {name: model, description: The model's name in the study file.}
      - name: step
        description: >
          The method that gave the verdict: one with a single prompt, abstract, embedding or
          imported.
      - {name: triple_row, description: "The triple's position among the data file's rows, from 1."}
      - {name: is_swapped, description: True when B was shown first.}
      - name: sample
        description: The response's number among those requested for a vote, from 1.
      - name: status
        description: >
          The request's status; that of a failed extraction or vector it needed; missing_text; or
          tie, for equal cosines.
      - {name: closer, description: "The verdict, A or B; null unless the status is valid."}
      - {name: label, description: "A or B, from text_a_is_closer; null when the row has no label."}
      - name: theme_sim_a
        description: Similarity of story A to the anchor in abstract theme, 0 to 1.
      - name: theme_sim_b
        description: Similarity of story B to the anchor in abstract theme, 0 to 1.
      - {name: theme_margin, description: A's score minus B's in abstract theme.}
      - {name: closer_by_theme, description: "The story closer in abstract theme: A, B or NONE."}
      - name: course_sim_a
        description: Similarity of story A to the anchor in course of action, 0 to 1.
      - name: course_sim_b
        description: Similarity of story B to the anchor in course of action, 0 to 1.
      - {name: course_margin, description: A's score minus B's in course of action.}
      - {name: closer_by_course, description: "The story closer in course of action: A, B or NONE."}
      - name: outcomes_sim_a
        description: Similarity of story A to the anchor in outcomes, 0 to 1.
      - name: outcomes_sim_b
        description: Similarity of story B to the anchor in outcomes, 0 to 1.
      - {name: outcomes_margin, description: A's score minus B's in outcomes.}
      - {name: closer_by_outcomes, description: "The story closer in outcomes: A, B or NONE."}
      - {name: cosine_a, description: Cosine of the anchor's and A's embeddings.}
      - {name: cosine_b, description: Cosine of the anchor's and B's embeddings.}
      - {name: margin, description: The weighted mean of the aspects' margins.}
      - {name: widest_margin, description: "The largest aspect margin, without its sign."}
      - {name: n_none, description: Aspects for which neither story is closer.}
      - name: swap_disagrees
        description: Whether the other order gave the other verdict; null while it is pending.
      - name: is_weak
        description: >
          The gate's decision; null without scores, or while it waits for the other order.
      - name: hard_vote
        description: The story closer in more aspects; on a tie, the model's verdict.
      - name: soft_vote
        description: The story that the margin favours; at zero, the model's verdict.
      - name: review_status
        description: >
          The status of this response's review, whether or not the gate requires it; null when it
          can have none.
      - {name: review_closer, description: That review's verdict.}
      - {name: review_request_id, description: That review's request.}
      - {name: arm_id, description: "The arm: one model given one step's prompt."}
      - {name: request_id, description: "The request that gives this verdict, once it can be sent."}
      - name: attempt_id
        description: Its deciding attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('judge_answers'), field: attempt_id}
      - name: parent_attempt_ids
        description: "For abstract, the nine extractions shown: story by story, aspect by aspect."
      - {name: is_synthetic, description: True for simulated data.}

unit_tests:
  - name: score_equal_to_threshold_is_not_weak
    description: In binary floats, 0.3 + 0.6 + 0.1 is less than 1.
    model: judge_scores
    given:
      - input: ref('int_judge_arms')
        rows: [{arm_id: arm}]
      - input: ref('int_judge_outcomes')
        rows: []
      - input: ref('judge_gates')
        rows:
          - {study: s, step: own, total_weight: 1, min_margin: 0.25, min_aspect_margin: 0.25, use_swap: true}
      - input: ref('int_initial_verdicts')
        format: csv
        rows: |
          arm_id,study,step,triple_row,is_swapped,sample
          arm,s,own,1,false,1
          arm,s,own,2,false,1
      - input: ref('aspect_scores')
        format: csv
        rows: |
          arm_id,triple_row,is_swapped,sample,weight,margin
          arm,1,false,1,0.3,0.25
          arm,1,false,1,0.6,0.25
          arm,1,false,1,0.1,0.25
          arm,2,false,1,1,0.249999
    expect:
      rows:
        - {triple_row: 1, is_weak: false}
        - {triple_row: 2, is_weak: true}
