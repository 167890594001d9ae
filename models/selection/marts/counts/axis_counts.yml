models:
  - name: axis_counts
    description: >
      One row per study, model, instruction and axis, over the default variant's valid baseline
      runs.
    data_tests:
      - unique_key:
          arguments: {columns: [study, model, instruction, element, category, dimension, code]}
    columns:
      - {name: study, description: The study's name.}
      - {name: library_id, description: The library.}
      - {name: model, description: The model's name in the study.}
      - {name: instruction, description: The instruction type.}
      - {name: element, description: The element.}
      - {name: category, description: The category within that element.}
      - {name: dimension, description: What the axis measures.}
      - {name: code, description: The value's code within its dimension.}
      - {name: axis, description: The value's full name.}
      - {name: n_constraints, description: Constraints that lie on the axis.}
      - {name: observed, description: Picks; each is split among its constraint's axes.}
      - name: expected
        description: The same if a category's constraints were picked equally often.
      - {name: is_synthetic, description: True for simulated data.}

unit_tests:
  - name: axis_counts_weight_picks_and_separate_reused_codes
    model: axis_counts
    given:
      - input: ref('constraint_counts')
        format: csv
        rows: |
          library_id,constraint_id,observed,expected
          l,one,6,4
          l,two,2,4
      - input: ref('constraint_axes')
        format: csv
        rows: |
          library_id,constraint_id,dimension,code,weight
          l,one,valence,N,0.5
          l,one,link,N,0.5
          l,two,valence,N,1
    expect:
      format: csv
      rows: |
        dimension,n_constraints,observed,expected
        valence,2,5,6
        link,1,3,2
