"""Properties of specific models, from their providers' SDKs and documentation or bug reports."""

import re
from functools import cache
from typing import Literal, NamedTuple

from storyprobe_collectors.json_values import JsonObject


class Capabilities(NamedTuple):
    # Study keys that the model accepts and ignores.
    ignored_keys: tuple[str, ...] = ()
    thinking: Literal["never", "opt_in", "default", "always"] = "default"
    # The model to which the provider reroutes this model's requests.
    rerouted_to: str | None = None
    supports_schema: bool = True
    # On DashScope, `max_tokens` excludes thinking. Only newer models accept a total limit.
    supports_total_limit: bool = False
    # Unless disabled, each prompt is written to a cache at this multiple of the input price.
    cache_write_factor: float | None = None


SAMPLING_KEYS = "temperature", "top_p"
# Maps a regex, matched against "service model", to properties. Later rules override earlier ones.
# A gateway's `.*/` prefix is allowed if the property does not depend on the service.
CAPABILITY_RULES: dict[str, JsonObject] = {
    r"\S+ (.*/)?gemini-(3\.[5-8]-flash|4\b)": {"ignored_keys": SAMPLING_KEYS, "thinking": "always"},
    r"google (models/)?gemini-2\.5-pro$": {"rerouted_to": "gemini-3.8-flash"},
    r"google (models/)?gemini-2\.5-pro-preview-03-25$": {"rerouted_to": "gemini-2.5-pro"},
    r"\S+ (.*/)?gpt-(5\.[6-9]|[6-9])": {"cache_write_factor": 1.25},
    r"api\.deepseek\.com |\S+ deepseek-(chat|reasoner)$": {"supports_schema": False},
    r"\S+ deepseek-reasoner$": {"ignored_keys": SAMPLING_KEYS},
    r"qwen ": {"supports_schema": False},
    r"qwen (qwen-(plus|turbo|flash)|qwen3-)": {"thinking": "opt_in"},
    r"qwen (qwen-max|qwen[12])": {"thinking": "never"},
    r"qwen (qwq|qvq|deepseek-r1|.*-thinking)": {"thinking": "always"},
    r"qwen qwen(3\.[5-9]-(plus|flash)|3\.[7-9]-max|[4-9][\d.]*-)": {"supports_total_limit": True},
}


@cache
def get_capabilities(service: str, model: str) -> Capabilities:
    """Return the merged rules for `model`. `service` is a provider name or a host name."""
    properties: JsonObject = {}
    for pattern, overrides in CAPABILITY_RULES.items():
        if re.match(pattern, f"{service} {model}".lower()):
            properties |= overrides
    return Capabilities(**properties)
