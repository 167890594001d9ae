"""Token usage as each envelope reports it."""

from typing import Any, NamedTuple

from storyprobe_collectors.json_values import get_json_path


class TokenUsage(NamedTuple):
    """Billed tokens. `input` includes both cache counts, and `output` includes reasoning."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


NOT_BILLED = TokenUsage(0, 0)


def parse_usage(body: Any, envelope: str) -> TokenUsage | None:
    """Return None if the body reports no input tokens."""
    usage_fields = get_json_path(body, "usageMetadata" if envelope == "google" else "usage")

    def get_count(*path: str) -> int:
        value = get_json_path(usage_fields, *path)
        return int(value) if isinstance(value, int | float) and 0 <= value < 2**31 else 0

    if envelope == "anthropic":
        cache_read_tokens = get_count("cache_read_input_tokens")
        cache_write_tokens = get_count("cache_creation_input_tokens")
        input_tokens = get_count("input_tokens") + cache_read_tokens + cache_write_tokens
        output_tokens = get_count("output_tokens")
    elif envelope == "google":
        cache_read_tokens = get_count("cachedContentTokenCount")
        cache_write_tokens = 0
        input_tokens = get_count("promptTokenCount")
        output_tokens = get_count("candidatesTokenCount") + get_count("thoughtsTokenCount")
    else:
        cache_read_tokens = get_count("prompt_tokens_details", "cached_tokens")
        cache_write_tokens = get_count("prompt_tokens_details", "cache_write_tokens")
        input_tokens = get_count("prompt_tokens")
        # Some compatible servers count reasoning only in the total.
        non_input_tokens = get_count("total_tokens") - input_tokens
        output_tokens = max(get_count("completion_tokens"), non_input_tokens)
    usage = TokenUsage(input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
    return usage if input_tokens else None
