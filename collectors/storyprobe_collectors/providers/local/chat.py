"""The provider for Hugging Face chat models. Importable without the `local` extra."""

import asyncio
import json

from pydantic import Field

from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.json_values import JsonObject, drop_unset_fields
from storyprobe_collectors.providers.base import Provider, Response
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.providers.local.hub import parse_extra_body
from storyprobe_collectors.request import Request


class ChatOptions(StrictConfigModel):
    text_tokens: int = Field(default=60, ge=1)
    revision: str | None = None


class TransformersProvider(Provider):
    def __init__(self, model: ModelConfig, seed: int) -> None:
        super().__init__(model, Endpoint())
        if not model.model:
            raise UserError("`model` is required: a Hugging Face repository or a directory.")
        self._study_seed = seed
        self._options = parse_extra_body(ChatOptions, model)
        try:
            from storyprobe_collectors.providers.local.chat_model import load_chat_model
        except ImportError as error:
            raise UserError(f"{error}. Run `make install EXTRAS=local`.") from None
        self.chat_model = load_chat_model(model, self._options.revision)

    def translate_settings(self, schema: JsonObject | None) -> JsonObject:
        return drop_unset_fields(
            model=self.model.model,
            temperature=1.0 if self.model.temperature is None else self.model.temperature,
            top_p=self.model.top_p or 1.0,
            max_tokens=self.model.max_output_tokens,
            text_tokens=schema and self._options.text_tokens,
            response_format=schema and {"type": "json_schema", "json_schema": {"schema": schema}},
        )

    async def send(self, request: Request, response_index: int) -> Response:
        seed = int(hash_content(self._study_seed, request.id, response_index)[:12], 16)
        parameters = self.build_parameters(request.schema)
        completion = self.chat_model.create_completion(request, parameters, seed)
        finish_reason = await asyncio.wrap_future(self.chat_model.scheduler.submit(completion))
        message = {"role": "assistant", "content": self.chat_model.decode_output(completion)}
        body = {
            "object": "chat.completion",
            "model": f"{self.model.model}@{self.chat_model.revision}",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": len(completion.prompt_tokens),
                "completion_tokens": len(completion.output_tokens),
            },
            "seed": seed,
            "is_hurried": bool(completion.decoder and completion.decoder.is_closed_early),
        }
        return Response(200, json.dumps(body))
