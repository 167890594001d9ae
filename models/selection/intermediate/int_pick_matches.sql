with library as (
    select
        library_id,
        constraint_id,
        element,
        text,
        {{ normalize_for_matching('text') }} as normalized_text
    from {{ ref('constraints') }}
),

inexact as (
    select
        library_id,
        text,
        {{ normalize_for_matching('text') }} as normalized_text,
        string_split(normalized_text, ' ') as words
    from {{ ref('int_inexact_pick_texts') }}
    -- A text that ends in an ellipsis may be the start of a longer constraint.
    where not regexp_matches(text, '(?:\.\.\.|…)\PL*$')
),

spellings as (
    select
        library_id,
        constraint_id,
        unnest([
            normalized_text,
            {{ strip_latin_accents('normalized_text') }},
            {{ normalize_for_matching("element || ' ' || text") }},
            {{ normalize_for_matching("text || ' ' || element") }}
        ]) as normalized_text
    from library
),

normalized_matches as (
    select
        inexact.library_id,
        inexact.text,
        spellings.constraint_id
    from inexact
    inner join spellings
        on
            inexact.library_id = spellings.library_id
            and replace(inexact.normalized_text, ' ', '')
            = replace(spellings.normalized_text, ' ', '')
),

vocabulary as (
    select distinct
        library_id,
        unnest(string_split(normalized_text, ' ')) as word
    from library
),

single_word_differences as (
    select
        inexact.library_id,
        inexact.text,
        library.constraint_id,
        list_filter(
            list_zip(inexact.words, string_split(library.normalized_text, ' ')),
            lambda pair: pair[1] is distinct from pair[2]
        ) as differences,
        len(inexact.words) as word_count,
        differences[1][1] as word,
        differences[1][2] as expected_word
    from inexact
    anti join normalized_matches using (library_id, text)
    inner join library
        on
            inexact.library_id = library.library_id
            and len(inexact.words) = len(string_split(library.normalized_text, ' '))
            and left(inexact.normalized_text, 1) = left(library.normalized_text, 1)
            and right(inexact.normalized_text, 1) = right(library.normalized_text, 1)
            and abs(strlen(inexact.normalized_text) - strlen(library.normalized_text)) <= 1
    where len(differences) = 1
),

-- A typo is one edit inside one long word. Edits that can change the meaning are excluded: prefixes
-- and endings (a-typical, herman-a), digits, a substitution in a short word (horse, house), and any
-- word in the library vocabulary.
typos as (
    select
        library_id,
        text,
        constraint_id
    from single_word_differences
    anti join vocabulary using (library_id, word)
    where
        regexp_full_match(word || expected_word, '\p{Latin}{9,80}')
        -- In a short text, one word determines much of the meaning (immoral, immortal).
        and (word_count >= 8 or length(expected_word) >= 9)
        and damerau_levenshtein(left(word, 40), left(expected_word, 40)) = 1
        and left(word, 1) = left(expected_word, 1)
        and right(word, 1) = right(expected_word, 1)
        and (
            length(word) != length(expected_word)
            or levenshtein(left(word, 40), left(expected_word, 40)) = 2
            or (length(word) >= 7 and right(word, 2) = right(expected_word, 2))
        )
),

candidates as (
    select
        library_id,
        text,
        constraint_id,
        'exact' as match_method
    from library
    union all
    select
        *,
        'normalized'
    from normalized_matches
    union all
    select
        *,
        'typo'
    from typos
    union all
    select * from {{ ref('int_reworded_picks') }}
)

select
    library_id,
    text,
    min(constraint_id) as constraint_id,
    -- Alphabetical order coincides with decreasing strictness.
    min(match_method) as match_method
from candidates
group by library_id, text
-- An ambiguous text stays unmatched.
having count(distinct candidates.constraint_id) = 1
