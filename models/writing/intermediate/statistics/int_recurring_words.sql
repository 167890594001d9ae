{{ config(materialized='view') }}

{% set stop_words = '''about above across after again against along also although among another any
around because been before behind being below between both but can could did does doing down during
each even ever every for from had has have having her here hers herself him himself his how into its
itself just like many might more most much must myself never not now off once one only other our out
over own said same she should since some such than that the their them themselves then there these
they this those though through too toward towards under until upon very was were what when where
whether which while who whom whose why will with within without would yet you your and are all
mrs miss sir''' %}

-- DuckDB pushes a filter on `study` through inner and left joins, but not semi or anti joins.
with free_stories as (
    select
        study,
        story_id,
        writer,
        text,
        opening,
        regexp_extract_all(lower(coalesce(premise, '')), '\pL+') as premise_words
    from {{ ref('stories') }}
    where status = 'valid' and condition = 'free'
),

story_words as (
    select
        study,
        story_id,
        writer,
        unnest(list_distinct(regexp_extract_all(text, '\pL{3,}'))) as word
    from free_stories
),

spellings as (
    select
        study,
        word,
        count(*) as story_count
    from story_words
    group by all
),

-- A period ends a sentence unless it follows a short capitalized word, as in "Dr.".
mid_sentence_capitals as (
    select distinct
        study,
        unnest(regexp_extract_all(
            regexp_replace(text, '(\pL{4}|\b\p{Ll}+)\. ', '\1! ', 'g'),
            '[\p{Ll},;.] (\p{Lu}\p{Ll}{2,})', 1
        )) as word
    from free_stories
),

-- A name is a word that occurs capitalized in mid-sentence, and rarely in lowercase.
proper_names as (
    select
        spellings.study,
        spellings.word
    from spellings
    inner join mid_sentence_capitals using (study, word)
    left join spellings as lowercase
        on spellings.study = lowercase.study and lower(spellings.word) = lowercase.word
    where spellings.story_count > 4 * coalesce(lowercase.story_count, 0)
),

-- Other words are counted in openings only, because a longer story has more distinct words.
opening_words as (
    select
        study,
        story_id,
        writer,
        unnest(list_distinct(regexp_extract_all(lower(opening), '\pL{4,}'))) as word
    from free_stories
),

occurrences as (
    select
        story_words.*,
        'name' as kind
    from story_words
    inner join proper_names using (study, word)

    union all

    select
        opening_words.*,
        'word' as kind
    from opening_words
    left join proper_names
        on
            opening_words.study = proper_names.study
            and opening_words.word = lower(proper_names.word)
    where proper_names.word is null
),

word_counts as (
    select
        occurrences.study,
        occurrences.writer,
        occurrences.kind,
        occurrences.word,
        count(*) as n_with
    from occurrences
    inner join free_stories using (study, story_id)
    where not list_contains(free_stories.premise_words, lower(occurrences.word))
    group by all
    having lower(occurrences.word) not in (
        {%- for stop_word in stop_words.split() %}
            '{{ stop_word }}'{{ ',' if not loop.last }}
        {%- endfor %}
    )
),

writer_totals as (
    select
        study,
        writer,
        unnest(['name', 'word']) as kind,
        unnest([count(*), count(opening)]) as n_stories
    from free_stories
    group by study, writer
),

totals as (
    select
        *,
        sum(n_stories) over (partition by study, kind) - n_stories as other_story_count
    from writer_totals
),

shares as (
    select
        word_counts.*,
        totals.n_stories,
        word_counts.n_with / totals.n_stories as share,
        (sum(word_counts.n_with) over same_word - word_counts.n_with)
        / nullif(totals.other_story_count, 0) as others_share
    from word_counts
    inner join totals using (study, writer, kind)
    window same_word as (partition by word_counts.study, word_counts.kind, word_counts.word)
)

select
    *,
    row_number() over (
        partition by study, writer, kind
        order by
            share - case when kind = 'word' then coalesce(others_share, 0) else 0 end desc,
            word
    ) as word_rank
from shares
where n_with > 1
