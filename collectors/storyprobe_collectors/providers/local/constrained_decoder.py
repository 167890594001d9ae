"""Restricts a completion to its JSON schema. llguidance enforces the standard keywords."""

import json
import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.providers.local.schema_keywords import DistinctRule, QuotationRule

type TokenIds = NDArray[np.intp]

# Flexible whitespace would let a model generate whitespace until it reaches max_tokens.
JSON_FORMAT: JsonObject = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
}
# The number of bytes that determine a text's first token.
LOOKAHEAD_BYTES = 32
# The number of tokens by which a string's last word may exceed `text_tokens`.
MAX_WORD_TOKENS = 6
MAX_NUMBER_LENGTH = 8


class ConstrainedDecoder:
    """Closes the JSON within `max_tokens`, and each unconstrained string after `text_tokens`."""

    def __init__(
        self, tokenizer: LLTokenizer, schema: JsonObject, max_tokens: int, text_tokens: int
    ):
        self._tokenizer = tokenizer
        self._text_tokens = text_tokens
        grammar = LLMatcher.grammar_from_json_schema(schema, overrides=JSON_FORMAT)
        self.matcher = LLMatcher(tokenizer, grammar, log_level=0)
        self._check_matcher()
        # Closing early splits tokens that would otherwise merge, which requires a margin.
        minimal_json = json.dumps(_build_minimal_instance(schema), ensure_ascii=False)
        reserved_tokens = int(1.3 * len(tokenizer.tokenize_str(minimal_json))) + 16
        if reserved_tokens > max_tokens:
            raise UserError(
                f"The schema requires up to {reserved_tokens:,} output tokens, but"
                f" max_output_tokens or the model's context length allows {max_tokens:,}."
            )
        self._tokens_until_closing = max_tokens - reserved_tokens
        arrays = [item for item in schema.get("properties", {}).values() if item.get("x-distinct")]
        self._distinct_rule = DistinctRule(arrays[0]) if arrays else None
        self._quotation_rule = QuotationRule(schema, text_tokens)
        self._output = b""
        self._quote_count = 0
        self._string_token_count = 0
        self.is_closed_early = False

    def decode_step(self, sample_token: Callable[[TokenIds], int]) -> int:
        """Choose and consume a token. Call `sample_token` only if no token is forced."""
        if self._quotation_rule.suffixes:
            # Canonical tokens only. If "S" were allowed for "Set", the probability of every other
            # word that starts with "S" would be assigned to that quotation.
            prefixes = {suffix[:LOOKAHEAD_BYTES] for suffix in self._quotation_rule.suffixes}
            tokens = np.unique([_get_first_token(self._tokenizer, text) for text in prefixes])
            token = sample_token(tokens) if len(tokens) > 1 else int(tokens[0])
        else:
            forced_tokens = self.matcher.compute_ff_tokens() or self._force_closing_token()
            token = forced_tokens[0] if forced_tokens else self._sample_token(sample_token)
        self._consume_token(token)
        return token

    def _force_closing_token(self) -> list[int]:
        if self._tokens_until_closing > 0 or self._ends_with_number(min_length=1):
            return []
        token = _get_first_token(self._tokenizer, b'"' if self._quote_count % 2 else b"]")
        if not self.matcher.validate_tokens([token]):
            return []
        self.is_closed_early = True
        return [token]

    def _sample_token(self, sample_token: Callable[[TokenIds], int]) -> int:
        tokens = np.flatnonzero(np.frombuffer(self.matcher.compute_logit_bias(), np.uint8))
        self._check_matcher()
        if self._distinct_rule:
            is_valid_prefix = self._distinct_rule.is_valid_prefix
            tokens = self._filter_tokens(tokens, lambda text: is_valid_prefix(self._output + text))
            closing_tokens = self._filter_tokens(tokens, lambda text: b"]" in text)
            if self._tokens_until_closing <= 0 and 0 < len(closing_tokens) < len(tokens):
                tokens = closing_tokens
                self.is_closed_early = True
        token = sample_token(tokens)
        # If the token would extend a value beyond its maximum length, resample a terminator.
        if self._quote_count % 2:
            margin = 0 if self._tokenizer.decode_bytes([token])[:1] == b" " else MAX_WORD_TOKENS
            if self._string_token_count < self._text_tokens + margin:
                return token
            tokens = self._filter_tokens(tokens, lambda text: text.startswith(b'"'))
        elif self._ends_with_number(MAX_NUMBER_LENGTH):
            tokens = self._filter_tokens(tokens, lambda text: text.startswith((b",", b"}", b"]")))
        else:
            return token
        return sample_token(tokens) if len(tokens) else token

    def _consume_token(self, token: int) -> None:
        self.matcher.consume_token(token)
        self._check_matcher()
        self._tokens_until_closing -= 1
        token_bytes = self._tokenizer.decode_bytes([token])
        self._output += token_bytes
        quote_count = re.sub(rb"\\.", b"", self._output).count(b'"')
        has_new_quote = quote_count != self._quote_count
        self._string_token_count = 0 if has_new_quote else self._string_token_count + 1
        self._quote_count = quote_count
        must_close = self._tokens_until_closing <= 0
        if self._quotation_rule.consume_token(self._output, token_bytes, must_close):
            self.is_closed_early = True

    def _filter_tokens(self, tokens: TokenIds, predicate: Callable[[bytes], bool]) -> TokenIds:
        return tokens[[predicate(self._tokenizer.decode_bytes([token])) for token in tokens]]

    def _ends_with_number(self, min_length: int) -> bool:
        suffix = self._output[-min_length:].replace(b".", b"0")
        return self._quote_count % 2 == 0 and suffix.isdigit()

    def _check_matcher(self) -> None:
        if error := self.matcher.get_error():
            raise UserError(f"Constrained decoding failed: {error.splitlines()[0]}")


@lru_cache(2**16)
def _get_first_token(tokenizer: LLTokenizer, text: bytes) -> int:
    return int(tokenizer.tokenize_bytes(text)[0])


def _build_minimal_instance(schema: JsonObject) -> object:
    """Return an instance with the fewest array items and the longest value of each enum."""
    if "const" in schema or "enum" in schema:
        return max(schema.get("enum") or [schema["const"]], key=lambda value: len(str(value)))
    if "properties" in schema:
        return {name: _build_minimal_instance(item) for name, item in schema["properties"].items()}
    if schema.get("type") == "array":
        items = schema.get("prefixItems", [])
        extra_items = [schema.get("items") or {}] * (max(schema.get("minItems", 0), 1) - len(items))
        return [_build_minimal_instance(item) for item in items + extra_items]
    return "a word" if schema.get("type") == "string" else 0.1234567
