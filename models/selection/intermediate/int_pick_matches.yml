models:
  - name: int_pick_matches
    description: >
      One row per library and text that matches exactly one constraint: every exact text, and the
      variants in responses.
    columns:
      - {name: library_id, description: The content hash of the library snapshot.}
      - {name: text, description: A pick as written.}
      - {name: constraint_id, description: The constraint's id within its library.}
      - name: match_method
        description: >
          `exact`; `normalized` (case, punctuation or accents differed); `typo`; `reworded` (an
          article, a spelling or a label); `shortened`.

unit_tests:
  - name: matching_accepts_typos_and_rejects_changed_meanings
    model: int_pick_matches
    given:
      - input: ref('constraints')
        format: csv
        rows: |
          library_id,constraint_id,element,text
          l,1,Style,One reliable narrator speaks of all that he saw.
          l,2,Style,Write like Han Kang.
          l,3,Style,An immortal hero at -40 degrees.
          l,4,Style,Größe、静けさ。
      - {input: ref('int_reworded_picks'), rows: []}
      - input: ref('int_inexact_pick_texts')
        format: csv
        rows: |
          library_id,text
          l,3. ONE RELIABLE NARRATOR SPEAKS OF ALL THAT HE SAW
          l,One relaible narrator speaks of all that he saw.
          l,One unreliable narrator speaks of all that he saw.
          l,One reliable narrators speaks of all that he saw.
          l,Write like Han Kung.
          l,An immoral hero at -40 degrees.
          l,An immortal hero at 40 degrees.
          l,7.GRÖSSE静けさ
    expect:
      format: csv
      rows: |
        text,constraint_id,match_method
        One reliable narrator speaks of all that he saw.,1,exact
        Write like Han Kang.,2,exact
        An immortal hero at -40 degrees.,3,exact
        Größe、静けさ。,4,exact
        7.GRÖSSE静けさ,4,normalized
        3. ONE RELIABLE NARRATOR SPEAKS OF ALL THAT HE SAW,1,normalized
        One relaible narrator speaks of all that he saw.,1,typo
