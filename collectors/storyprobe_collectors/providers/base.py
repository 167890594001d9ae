"""The interface that the collector requires of a provider."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from storyprobe_collectors.config.extra_body import merge_extra_body
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.request import Arm, Request

MAX_BODY_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Response:
    status: int | None
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)
    # The failure code if no HTTP response arrived. `body` is then the error message.
    transport_failure: str | None = None
    is_oversized: bool = False

    @classmethod
    def from_bytes(cls, status: int, content: bytes, headers: Mapping[str, str]) -> Self:
        body = content[:MAX_BODY_BYTES].decode("utf-8-sig", errors="replace")
        return cls(status, body, headers, is_oversized=len(content) > MAX_BODY_BYTES)


class Provider(ABC):
    # The format of the response bodies, which selects the parser in SQL.
    envelope = "openai"
    # If set, overrides the model's `concurrency`.
    fixed_concurrency: int | None = None

    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        self.model = model
        self.endpoint = endpoint

    @abstractmethod
    async def send(self, request: Request, response_index: int) -> Response:
        """Make exactly one attempt. `response_index` counts the request's earlier responses."""

    def translate_settings(self, schema: JsonObject | None) -> JsonObject:
        """Return the model's settings as fields of the provider's request body."""
        return {}

    def build_parameters(self, schema: JsonObject | None) -> JsonObject:
        """Return every field of the request body except the prompt."""
        return merge_extra_body(self.translate_settings(schema), self.model.extra_body or {})

    def serialize_parameters(self, arm: Arm) -> str:
        """Return the parameters as `raw.attempts.sent` stores them."""
        return json.dumps(self.build_parameters(arm.schema and {"$ref": "response_schema"}))

    def get_sampling_fields(self, top_p_name: str = "top_p") -> JsonObject:
        if not self.model.supports_sampling:
            return {}
        return {"temperature": self.model.temperature, top_p_name: self.model.top_p}

    async def fetch_retirement_notice(self) -> str | None:
        """Return a message if the provider reports that the model is retired."""
        return None

    async def close(self) -> None:
        return None
