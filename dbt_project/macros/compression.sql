{#
    Hooks for text-heavy tables: zstd writes them up to four times faster than the default codecs.
    reset_compression() must run after the commit, which compresses the last rows.
#}
{% macro enable_zstd_compression() %}
    set disabled_compression_methods = 'dict_fsst,fsst';
    set zstd_min_string_length = 16
{% endmacro %}

{% macro reset_compression() %}
    reset disabled_compression_methods;
    reset zstd_min_string_length
{% endmacro %}
