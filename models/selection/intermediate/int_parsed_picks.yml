models:
  - name: int_parsed_picks
    description: One row per response and pick, as written.
    columns:
      - {name: attempt_id, description: The attempt that returned the response.}
      - {name: request_id, description: The run.}
      - {name: study, description: The study.}
      - name: answer_format
        description: Whether `text` is a constraint's text or its list number.
      - {name: library_id, description: The content hash of the library snapshot.}
      - name: build_id
        description: The dbt invocation that parsed the attempt; incremental models filter on it.
      - {name: pick_number, description: "The pick's position in the response, from 1."}
      - {name: text, description: What the model wrote as the constraint.}
