models:
  - name: runs
    description: >
      One row per planned selection run, and per run with a response that the study file has since
      dropped. The deciding attempt is the earliest valid one, or else the latest.
    data_tests:
      - unique_key:
          arguments: {columns: [run_id]}
    columns:
      - name: run_id
        description: "A stable id: the arm's hash and the replication."
      - {name: study, description: The study's name.}
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: model, description: The model's name in the study file.}
      - {name: instruction, description: The instruction type (system prompt).}
      - {name: condition, description: "1-1, 1-2, 2-1, 2-2 or 3."}
      - name: offered_element
        description: The one element offered in conditions 1-1 and 1-2; otherwise null.
      - {name: stage, description: 1 or 2.}
      - {name: replication, description: "Its number within the arm, from 1."}
      - name: status
        description: >
          The first that applies of pending, failed, wrong_model, prompt_cut, refused, truncated,
          empty, unparseable, unmatched_pick, duplicate_pick, wrong_count, wrong_quota, valid.
      - name: is_constrained
        description: True under constrained decoding, which is not the paper's protocol.
      - name: answer_format
        description: >
          `text` for quoted constraints with reasons, which is the paper's protocol, or `numbers`
          for list numbers.
      - name: has_decoder_bias
        description: >
          True when constrained decoding enumerated the constraints' texts, so that picks depend on
          shared first words. No analysis of preferences uses such a run.
      - {name: is_person, description: True for a person's imported response.}
      - {name: is_synthetic, description: True for simulated data.}
      - name: variant
        description: >
          The variant's name, or `default` for the study without overrides. Filter or group by it,
          since variants are different experiments.
      - name: is_baseline
        description: >
          True for the default variant's condition 2-2 in the study's last stage, which the
          composition models use. False for a run with `has_decoder_bias`.
      - name: budget
        description: K, the number of picks requested; null when the model decides.
      - {name: quota, description: The picks requested per element in condition 3.}
      - {name: n_offered, description: Constraints in the run's list.}
      - {name: n_picks, description: Picks listed in the response.}
      - {name: n_matched, description: Distinct offered constraints among the picks.}
      - name: read_method
        description: "`direct`, `extracted` (from a fence or prose) or `repaired`."
      - {name: served_model, description: The model name that the provider reported.}
      - {name: attempts, description: "Number of attempts, failures included."}
      - name: answers
        description: >
          Number of attempts with a response; above 1 only after an invalid response was retried.
      - name: answer_number
        description: Number of responses up to and including the deciding attempt.
      - name: attempt_id
        description: The deciding attempt.
        data_tests:
          - relationships:
              arguments: {to: ref('responses'), field: attempt_id}
      - name: prompt_id
        description: A hash of the system prompt and template. The wording is in `raw.arms`.
      - name: arm_id
        description: The model and template that the request belongs to.
        data_tests:
          - relationships:
              arguments: {to: ref('arms'), field: arm_id}
      - name: build_id
        description: The dbt invocation that parsed the attempt; incremental models filter on it.

unit_tests:
  - name: deciding_attempt_is_earliest_valid_or_latest
    model: runs
    given:
      - input: ref('int_selection_arms')
        rows: [{arm_id: a, library_id: l, replications: 3}]
      - input: ref('constraints')
        rows: [{library_id: l}]
      - input: ref('stg_requests')
        rows:
          - {request_id: a-1, arm_id: a, unit: '1'}
          - {request_id: a-2, arm_id: a, unit: '2'}
          - {request_id: a-8, arm_id: a, unit: '8'}
          - {request_id: a-9, arm_id: a, unit: '9'}
      - input: ref('int_selection_attempts')
        format: csv
        rows: |
          arm_id,run_id,attempt_id,started_at,status,is_answer
          a,a-1,1,2027-01-01,wrong_count,true
          a,a-1,2,2027-01-02,valid,true
          a,a-1,3,2027-01-03,valid,true
          a,a-2,4,2027-01-01,failed,false
          a,a-2,5,2027-01-02,empty,true
          a,a-8,6,2027-01-01,valid,true
          a,a-9,7,2027-01-01,failed,false
    expect:
      format: csv
      rows: |
        run_id,status,attempt_id,attempts,answers,answer_number
        a-1,valid,2,3,3,2
        a-2,empty,5,2,1,1
        a-3,pending,,0,0,
        a-8,valid,6,1,1,1
