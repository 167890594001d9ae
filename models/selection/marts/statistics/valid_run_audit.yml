models:
  - name: valid_run_audit
    description: One row per valid run, with the counts that validation checks.
    data_tests:
      - unique_key:
          arguments: {columns: [run_id]}
    columns:
      - {name: run_id, description: The run.}
      - {name: study, description: The study's name.}
      - name: read_method
        description: "`direct`, `extracted` (from a fence or prose) or `repaired`."
      - name: budget
        description: K, the number of picks requested; null when the model decides.
      - {name: quota, description: The picks requested per element in condition 3.}
      - {name: n_picks, description: Picks listed in the response.}
      - {name: selections, description: Its rows in `selections`.}
      - {name: distinct_selections, description: The distinct constraints among them.}
      - {name: misplaced, description: "Those not offered, or not at the position recorded."}
      - {name: fewest_in_an_element, description: Its lowest count in `run_elements`.}
      - {name: most_in_an_element, description: Its highest count in `run_elements`.}
      - {name: counted, description: The sum of those counts; -1 when it has none.}
