{# Removes the list marker, letter case and punctuation from a constraint's text. #}
{% macro normalize_for_matching(text) -%}
    {%- set steps = [
        ['^[\\s*_"“]*(?:constraint )?(?:[#(\\[]?\\d+[.):\\]]+|#\\d+[\\s*]|\\d+\\s+[-–—]\\s)(\\D)', '\\1'],
        ['[\'\'’‘ʼ`´\\x{00ad}\\x{200b}\\x{feff}]', ''],
        ['ß', 'ss'],
        ['[-–−](\\d)', '~\\1'],
        ['(\\d)[.,:/](\\d)', '\\1^\\2'],
        ['[\\pP\\pZ\\s]+', ' '],
    ] -%}
    {#- Numeric signs and separators become symbols, which the last step preserves. -#}
    trim({{ 'regexp_replace(' * steps | length }}lower(nfc_normalize({{ text }}))
    {%- for pattern, replacement in steps %}, '{{ pattern }}', '{{ replacement }}', 'g'){% endfor %})
{%- endmacro %}

{# Joins rulings to picks, ignoring case, spacing and a spreadsheet's leading apostrophe. #}
{% macro build_ruling_key(text) -%}
    rtrim(ltrim(
        regexp_replace(lower(nfc_normalize({{ text }})), '[\pZ\p{Cc}]+', ' ', 'g'), ''' '
    ))
{%- endmacro %}

{# A pick may omit accents but not change them, since that can change the word. #}
{% macro strip_latin_accents(words) -%}
    regexp_replace(strip_accents({{ words }}), '.*[^[:ascii:]].*', {{ words }})
{%- endmacro %}

{# A character class for scripts that are written without spaces between words. #}
{% macro get_unspaced_script_pattern() -%}
    [\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]
{%- endmacro %}
