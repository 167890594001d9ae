"""The JSON schema extensions `x-distinct`, `x-quotas` and `x-quotes`, which llguidance ignores."""

import json
import re
from functools import lru_cache

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.json_values import JsonObject

MAX_QUOTATION_WORDS = 40


class DistinctRule:
    """`"x-distinct": true`, on an array of `enum` integers that is the schema's only property.

    `"x-quotas": [{"values": [...], "limit": 5}]` on that array limits each group of values.
    """

    def __init__(self, schema: JsonObject) -> None:
        self._values = set(schema["items"]["enum"])
        self._quotas = schema.get("x-quotas", [])

    def is_valid_prefix(self, output: bytes) -> bool:
        """Return whether `output`, which may end in a partial number, can satisfy the rules."""
        numbers = [int(number) for number in re.findall(rb"\d+(?=\D)", output)]
        used_values = set(numbers)
        allowed_values = self._values - used_values
        for quota in self._quotas:
            used_count = len(used_values.intersection(quota["values"]))
            if used_count > quota["limit"]:
                return False
            if used_count == quota["limit"]:
                allowed_values.difference_update(quota["values"])
        digits = output[len(output.rstrip(b"0123456789")) :].decode()
        can_continue = not digits or any(str(value).startswith(digits) for value in allowed_values)
        return can_continue and len(used_values) == len(numbers)


class QuotationRule:
    """`"x-quotes": TEXT`, on a string property: the value is a span of TEXT.

    A span has at most `text_tokens` whole words or punctuation marks, and at least `minLength`
    characters. Inside such a value, `suffixes` holds the remaining bytes of each candidate.
    """

    def __init__(self, schema: JsonObject, text_tokens: int) -> None:
        self._max_words = min(text_tokens, MAX_QUOTATION_WORDS)
        self._properties_by_key: dict[bytes, list[tuple[str, int, str]]] = {}
        self._register_properties(schema)
        self.suffixes: list[bytes] = []

    def consume_token(self, output: bytes, token_bytes: bytes, must_close: bool) -> bool:
        """Consume the last token of `output`. Return whether `must_close` truncated a quotation."""
        if not self.suffixes:
            for key, properties in self._properties_by_key.items():
                _, separator, value_prefix = output[1 - len(key + token_bytes) :].partition(key)
                if separator:
                    # The last property applies to all later items, as `items` does.
                    arguments = properties.pop(0) if len(properties) > 1 else properties[0]
                    candidates = _list_quotations(*arguments, self._max_words)
                    return self._filter_candidates(candidates, value_prefix, must_close)
            return False
        return self._filter_candidates(self.suffixes, token_bytes, must_close)

    def _filter_candidates(self, candidates: list[bytes], prefix: bytes, must_close: bool) -> bool:
        suffixes = [text.removeprefix(prefix) for text in candidates if text.startswith(prefix)]
        if not suffixes:
            raise UserError(f"No span of the x-quotes text satisfies the schema at {prefix!r}.")
        shortest_suffix = min(suffixes, key=len)
        suffixes = [shortest_suffix] if must_close else suffixes
        self.suffixes = suffixes if shortest_suffix else []
        return must_close

    def _register_properties(self, schema: JsonObject) -> None:
        properties = schema.get("properties", {})
        for property_number, (name, item) in enumerate(properties.items(), 1):
            if "x-quotes" in item:
                key = f"{json.dumps(name, ensure_ascii=False)}:".encode()
                terminator = "," if property_number < len(properties) else "}"
                arguments = (item["x-quotes"], item.get("minLength", 0), terminator)
                self._properties_by_key.setdefault(key, []).append(arguments)
            self._register_properties(item)
        for item in filter(None, [*schema.get("prefixItems", []), schema.get("items")]):
            self._register_properties(item)


@lru_cache(8)
def _list_quotations(text: str, min_length: int, terminator: str, max_words: int) -> list[bytes]:
    """Return each span as JSON with its delimiters, because tokens can cross value boundaries."""
    words = list(re.finditer(r"(\w+(?:['’]\w+)*)|\S", text))
    spans = {""}
    for index, first_word in enumerate(words):
        if first_word[1]:  # A span cannot start with punctuation.
            last_words = words[index : index + max_words]
            spans |= {text[first_word.start() : last_word.end()] for last_word in last_words}
    values = sorted(span for span in spans if len(span) >= min_length)
    return [f" {json.dumps(value, ensure_ascii=False)}{terminator}".encode() for value in values]
