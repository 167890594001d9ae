"""A model's URL and API key."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property

from storyprobe_collectors.config.hosts import PROVIDER_HOSTS, validate_url
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError

# A shorter key is a placeholder such as "ollama", which may also be a word in a model's text.
MIN_SECRET_LENGTH = 8


@dataclass(frozen=True)
class Endpoint:
    url: str = ""
    key: str = field(default="", repr=False)

    @property
    def bearer_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def redact_key(self, text: str, *, is_model_output: bool = False) -> str:
        """Replace the API key in `text`, because error bodies often echo it."""
        if len(self.key) < (MIN_SECRET_LENGTH if is_model_output else 3):
            return text
        return self._key_pattern.sub("[key removed]", text)

    @cached_property
    def _key_pattern(self) -> re.Pattern[str]:
        """JSON and URLs may escape any character that is not a letter or digit."""
        template = r"(?:\\?{0}|(?i:\\u00{1:x}|%{1:x}))"
        parts = (c if c.isalnum() else template.format(re.escape(c), ord(c)) for c in self.key)
        return re.compile("".join(parts))


def find_missing_key_variable(model: ModelConfig) -> str | None:
    key_variables = _list_key_variables(model)
    is_required = model.api_key_env or (key_variables and not model.is_loopback)
    return " or ".join(key_variables) if is_required and not _read_key(model) else None


def resolve_endpoint(model: ModelConfig) -> Endpoint:
    missing_variable = find_missing_key_variable(model)
    if missing_variable:
        raise UserError(f"no API key. Set {missing_variable}.")
    key = _read_key(model)
    if not re.fullmatch(r"[!-~]*", key):
        key_variables = " or ".join(_list_key_variables(model))
        raise UserError(f"{key_variables} contains whitespace or non-ASCII characters.")
    host = PROVIDER_HOSTS.get(model.provider)
    if model.base_url or not host:
        return Endpoint(model.base_url or "", key)
    try:
        return Endpoint(validate_url(os.environ.get(host.url_variable) or host.default_url), key)
    except ValueError as error:
        raise UserError(f"{host.url_variable} {error}.") from None


def _list_key_variables(model: ModelConfig) -> tuple[str, ...]:
    if model.api_key_env:
        return (model.api_key_env,)
    host = PROVIDER_HOSTS.get(model.provider)
    return host.key_variables if host else ()


def _read_key(model: ModelConfig) -> str:
    values = (os.environ.get(name, "").strip() for name in _list_key_variables(model))
    return next(filter(None, values), "")
