models:
  - name: checks
    description: One row per valid story, constraint drawn for it, and judge.
    data_tests:
      - unique_key:
          arguments: {columns: [story_id, constraint_id, judge]}
    columns:
      - name: story_id
        description: "The story's id, which is that of its request."
        data_tests:
          - relationships:
              arguments: {to: ref('stories'), field: story_id}
      - {name: study, description: The study's name.}
      - {name: writer, description: "The writer's name in the study file, or in the imported file."}
      - {name: is_person, description: True for imported stories by people.}
      - {name: condition, description: "`free` or `assigned`. An imported story is free."}
      - {name: constraint_id, description: The constraint's id within its library.}
      - {name: element, description: The constraint's element.}
      - {name: category, description: The constraint's category.}
      - {name: judge, description: The judge's name in the study file.}
      - {name: is_assigned, description: True when the writer was told to meet this constraint.}
      - {name: number, description: "Its position in the list that the judge was shown, from 1."}
      - {name: said_yes, description: The judge's own verdict. Null without a valid response.}
      - name: holds
        description: >
          True when the judge said yes and its quotation is in the story. Null without a valid
          response.
      - {name: evidence, description: The judge's quotation.}
      - name: status
        description: >
          `valid`; `unsupported` for a yes whose quotation is not in the story; or else its
          request's status, such as `pending` or `wrong_numbers`.
      - name: is_echo
        description: True for a yes whose evidence has only words of the constraint.
      - {name: is_self_judged, description: True when the judge is the model that wrote the story.}
      - name: is_constrained
        description: >
          True when constrained decoding limited the judge's evidence to the story's words.
      - name: request_id
        description: "The request's id, for `storyprobe show`."
        data_tests:
          - relationships:
              arguments: {to: ref('writing_calls'), field: request_id}
      - {name: attempt_id, description: The deciding attempt.}
      - {name: is_synthetic, description: True when the study's models are simulated.}

unit_tests:
  - name: positive_verdict_requires_quotation_from_story
    model: checks
    given:
      - input: ref('stories')
        rows: [{story_id: s, library_id: l, text: Her eyes closed. The ship sank at dawn.}]
      - input: ref('int_writing_arms')
        rows: [{arm_id: j}]
      - input: ref('constraints')
        rows: [{library_id: l, ordinal: 1, text: A shipwreck.}]
      - input: ref('int_writing_outcomes')
        rows: [{request_id: r, attempt_id: t, status: valid}]
      - input: ref('placed_checks')
        format: csv
        rows: |
          story_id,arm_id,ordinal,request_id,number
          s,j,1,r,1
          s,j,1,r,2
          s,j,1,r,3
          s,j,1,unsent,4
      - input: ref('answer_fields')
        format: csv
        rows: |
          attempt_id,item,name,number,value
          t,1,number,1,
          t,1,holds,,true
          t,1,evidence,,the SHIP ... at dawn!
          t,2,number,2,
          t,2,holds,,true
          t,2,evidence,,yes
          t,3,number,3,
          t,3,holds,,false
    expect:
      rows:
        - {number: 1, holds: true, status: valid}
        - {number: 2, holds: false, status: unsupported}
        - {number: 3, holds: false, status: valid}
        - {number: 4, holds: null, status: pending}
