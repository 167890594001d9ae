{% set delimiter_pattern = '[:()\\[\\]—]|\\s[-–|]\\s|\\d\\.\\s' %}

with match_words as (
    select * from {{ ref('match_words') }}
),

word_lists as (
    select
        list(word) filter (kind = 'label') as generic_labels,
        list(word) filter (kind = 'negation') as negations
    from match_words
),

library as (
    select
        library_id,
        constraint_id,
        {{ normalize_for_matching('text') }} as normalized_text,
        generic_labels || regexp_extract_all(
            lower(concat_ws(' ', element, category, constraint_id)), '\pL+'
        ) as labels
    from {{ ref('constraints') }}
    cross join word_lists
    semi join {{ ref('int_inexact_pick_texts') }} using (library_id)
),

label_words as (
    select
        library_id,
        ' ' || array_to_string(list_distinct(flatten(list(labels))), ' ') || ' ' as label_vocabulary
    from library
    group by library_id
),

split as (
    select
        library_id,
        text,
        string_split(regexp_replace(text, '{{ delimiter_pattern }}', '\0' || chr(31), 'g'), chr(31))
            as parts
    from {{ ref('int_inexact_pick_texts') }}
),

unnested as (
    select
        library_id,
        text,
        generate_subscripts(parts, 1) as position_index,
        unnest(parts) as part
    from split
),

-- A label is delimited by punctuation. A number alone is a label only in the first part.
parts as (
    select
        *,
        regexp_extract_all(lower(part), '\pL+') as part_words,
        (len(part_words) > 0 or position_index = 1)
        and len(list_filter(
            part_words, lambda word: not contains(label_vocabulary, ' ' || word || ' ')
        )) = 0 as is_label
    from unnested
    inner join label_words using (library_id)
),

unlabeled as (
    select
        library_id,
        text,
        string_agg(part, '' order by position_index) filter (not is_label) as body,
        flatten(list(if(is_label, part_words, []))) as labels
    from parts
    group by library_id, text
),

phrases as (
    select
        library_id,
        constraint_id,
        labels,
        unnest(list_distinct([normalized_text, {{ strip_latin_accents('normalized_text') }}]))
            as normalized_text
    from library
    union all by name
    select
        library_id,
        text,
        labels,
        {{ normalize_for_matching('body') }} as normalized_text
    from unlabeled
),

tokens as (
    select
        normalized_text,
        generate_subscripts(string_split(normalized_text, ' '), 1) as position_index,
        unnest(string_split(normalized_text, ' ')) as word
    from (select distinct normalized_text from phrases) as distinct_phrases
),

canonical_words as (
    select
        distinct_words.word,
        coalesce(
            min(spellings.standard),
            min(left(distinct_words.word, -length(endings.word)) || endings.standard),
            distinct_words.word
        ) as standard
    from (select distinct word from tokens) as distinct_words
    left join match_words as spellings
        on distinct_words.word = spellings.word and spellings.kind = 'spelling'
    left join match_words as endings
        on endings.kind = 'ending' and ends_with(substr(distinct_words.word, 4), endings.word)
    anti join match_words as fillers
        on distinct_words.word = fillers.word and fillers.kind = 'filler'
    group by distinct_words.word
),

-- canonical_text has standard spellings, no filler words, and a space at each end.
canonical_phrases as (
    select
        normalized_text,
        list(standard order by position_index) as terms,
        ' ' || array_to_string(terms, ' ') || ' ' as canonical_text
    from tokens
    inner join canonical_words using (word)
    group by normalized_text
),

picks as (
    select * from phrases inner join canonical_phrases using (normalized_text)
    where text is not null
),

options as (
    select * from phrases inner join canonical_phrases using (normalized_text)
    where constraint_id is not null
),

-- This join compares every pick with every constraint, so it is materialized on its own.
substring_matches as materialized (
    select distinct
        picks.library_id,
        picks.canonical_text as pick_text,
        options.canonical_text as option_text
    from picks
    inner join options
        on
            picks.library_id = options.library_id
            and contains(options.canonical_text, picks.canonical_text)
),

candidates as (
    select
        picks.library_id,
        picks.text,
        picks.terms,
        options.constraint_id,
        if(picks.canonical_text = options.canonical_text, 'reworded', 'shortened') as match_method,
        left(options.canonical_text, instr(options.canonical_text, picks.canonical_text) - 1)
            as skipped_prefix
    from substring_matches as pairs
    inner join picks
        on pairs.library_id = picks.library_id and pairs.pick_text = picks.canonical_text
    inner join options
        on pairs.library_id = options.library_id and pairs.option_text = options.canonical_text
    cross join word_lists
    where
        list_has_all(options.labels, picks.labels)
        and not list_has_any(string_split(skipped_prefix, ' '), negations)
        -- A short excerpt from the middle may paraphrase a similar constraint, or none.
        and (
            picks.canonical_text = options.canonical_text
            or (skipped_prefix = '' and len(picks.terms) >= 3)
            or len(picks.terms) >= greatest(2, len(options.terms) / 2)
        )
)

-- Similar constraints differ by word order (single reliable, reliable single), so the ambiguity
-- check ignores order.
select distinct
    candidates.library_id,
    candidates.text,
    candidates.constraint_id,
    candidates.match_method
from candidates
anti join options
    on
        candidates.library_id = options.library_id
        and candidates.constraint_id != options.constraint_id
        and contains(options.canonical_text, ' ' || candidates.terms[-1] || ' ')
        and list_has_all(options.terms, candidates.terms)
