models:
  - name: contrast_runs
    description: >
      One row per stage 1 run of the default variant, with its inclusion status in the condition
      contrasts.
    data_tests:
      - unique_key:
          arguments: {columns: [run_id]}
    columns:
      - {name: study, description: The study's name.}
      - {name: run_id, description: The run.}
      - {name: unit_id, description: Shared by the runs of one replication of a condition.}
      - {name: cause, description: Either `used` or why the run is excluded.}

unit_tests:
  - name: contrasts_exclude_incomplete_replications
    model: contrast_runs
    given:
      - input: ref('constraints')
        rows: [{library_id: l}, {library_id: l}]
      - input: ref('runs')
        format: csv
        rows: |
          run_id,library_id,stage,replication,status,n_offered,n_matched,variant
          a,l,1,1,valid,1,1,default
          b,l,1,1,valid,1,0,default
          c,l,1,2,valid,1,1,default
          d,l,1,2,truncated,1,0,default
          e,l,1,3,valid,2,0,default
          f,l,2,1,valid,2,1,default
          g,l,1,2,valid,1,1,reworded
    expect:
      format: csv
      rows: |
        run_id,unit_id,cause
        a,a,used
        b,a,used
        c,c,incomplete_replication
        d,c,truncated
        e,e,no_picks
