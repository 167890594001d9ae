{# Removes what an accurate quotation may change: case, spacing, quote marks and emphasis. #}
{% macro normalize_for_quotation(text) -%}
    regexp_replace(
        regexp_replace(lower(nfc_normalize({{ text }})), '[\s\pZ\p{Cf}\p{Pi}\p{Pf}"''`´„‚*_]+', '', 'g'),
        '\p{Pd}+', '-', 'g'
    )
{%- endmacro %}

{#
    Whether `quotation` occurs in `normalized_text`. An ellipsis may skip words, and each segment
    may end in different punctuation. A single word must be in the list `words` ("yes" is also a
    substring of "eyes"), unless its script has no spaces.
#}
{% macro is_quoted(quotation, normalized_text, words) -%}
    (
        regexp_matches(
            {{ quotation }},
            '[\pL\pN][^\pL\pM\pN]+[\pL\pN]|{{ get_unspaced_script_pattern() }}'
        )
        or list_has_any({{ words }}, {{ split_words(quotation) }})
    ) and try(regexp_matches({{ normalized_text }}, array_to_string(
        list_transform(
            string_split_regex({{ normalize_for_quotation(quotation) }}, '\.{3,}|…'),
            lambda part: regexp_escape(regexp_replace(part, '^\pP+|\pP+$', '', 'g'))
        ),
        '.*'
    )))
{%- endmacro %}

{% macro split_words(text) -%}
    regexp_extract_all(lower(nfc_normalize({{ text }})), '[\pL\pM\pN]+')
{%- endmacro %}
