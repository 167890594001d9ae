"""Anthropic's Messages and Message Batches APIs."""

from datetime import datetime
from typing import IO, Any
from urllib.parse import quote

import httpx2
from anthropic import AsyncAnthropic
from pydantic_core import to_json

from storyprobe_collectors.json_values import (
    JsonObject,
    drop_unset_fields,
    get_json_path,
    parse_json,
)
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.batching import AmbiguousBatchError, BatchStatus
from storyprobe_collectors.providers.http import capture_response
from storyprobe_collectors.providers.sdk import SdkProvider
from storyprobe_collectors.request import Request

BATCHES_PATH = "/v1/messages/batches"
STATUS_BY_ERROR_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class AnthropicProvider(SdkProvider[AsyncAnthropic]):
    envelope = "anthropic"

    def create_client(self, http_client: httpx2.AsyncClient, api_key: str) -> AsyncAnthropic:
        return AsyncAnthropic(
            api_key=api_key,
            base_url=self.endpoint.url,
            max_retries=0,
            http_client=http_client,
            open_telemetry=False,
        )

    def translate_settings(self, schema: JsonObject | None) -> JsonObject:
        thinking_modes = {None: {}, 0: {"type": "disabled"}, -1: {"type": "adaptive"}}
        fixed_budget_mode = {"type": "enabled", "budget_tokens": self.model.thinking_budget}
        response_format = schema and {"type": "json_schema", "schema": schema}
        effort = self.model.reasoning_effort
        return drop_unset_fields(
            model=self.model.model,
            max_tokens=self.model.output_limit,
            thinking=thinking_modes.get(self.model.thinking_budget, fixed_budget_mode),
            output_config=drop_unset_fields(effort=effort, format=response_format),
        )

    def build_payload(self, request: Request) -> JsonObject:
        messages = [{"role": "user", "content": request.prompt}]
        prompt_fields = drop_unset_fields(system=request.arm.system_prompt, messages=messages)
        return self.build_parameters(request.schema) | prompt_fields

    async def send(self, request: Request, response_index: int) -> Response:
        body = to_json(self.build_payload(request))
        sdk_call = self.direct_client.post("/v1/messages", content=body, cast_to=bytes)
        return await capture_response(sdk_call)

    async def fetch_retirement_notice(self) -> str | None:
        response = await capture_response(self.direct_client.models.retrieve(str(self.model.model)))
        is_retired = get_json_path(parse_json(response.body), "lifecycle") == "retired"
        return f"{self.model.model} is retired." if is_retired else None

    def build_batch_item(self, item_id: str, request: Request) -> JsonObject:
        return {"custom_id": item_id, "params": self.build_payload(request)}

    async def upload_items(self, batch_id: str, items: list[bytes]) -> str:
        return f'{{"requests":[{b",".join(items).decode()}]}}'

    async def create_batch(self, batch_id: str, batch_input: str) -> str:
        content = batch_input.encode()
        body = await self.batch_client.post(BATCHES_PATH, content=content, cast_to=bytes)
        return str(parse_json(body)["id"])

    async def find_batch(self, batch_id: str, item_count: int, start_time: datetime) -> str | None:
        """Batches have no metadata, so match on `item_count`, then on the first result's id."""
        is_ambiguous = False
        async for page in (await self.batch_client.messages.batches.list(limit=100)).iter_pages():
            recent_batches = [batch for batch in page.data if batch.created_at >= start_time]
            for batch in recent_batches:
                if sum(count for _, count in batch.request_counts) != item_count:
                    continue
                if batch.processing_status != "ended":
                    is_ambiguous = True
                elif batch_id in await self._fetch_first_result(batch.id):
                    return batch.id
            if len(recent_batches) < len(page.data):
                break
        if is_ambiguous:
            raise AmbiguousBatchError(f"a running batch of {item_count} items may be {batch_id}")
        return None

    async def fetch_batch_status(self, provider_id: str) -> BatchStatus:
        batch = await self.batch_client.messages.batches.retrieve(provider_id)
        if batch.processing_status != "ended":
            return BatchStatus("running")
        return BatchStatus("cancelled" if batch.cancel_initiated_at else "completed", [provider_id])

    async def download_results(self, file_id: str, output_file: IO[bytes]) -> None:
        async for chunk in (await self._stream_results(file_id)).aiter_bytes():
            output_file.write(chunk)

    def parse_item_line(self, line: Any) -> tuple[int | None, Any]:
        result_type = get_json_path(line, "result", "type")
        if result_type in ("expired", "canceled"):
            return None, line
        if result_type == "errored":
            error = get_json_path(line, "result", "error")
            return STATUS_BY_ERROR_TYPE.get(str(get_json_path(error, "error", "type")), 500), error
        return 200, get_json_path(line, "result", "message")

    async def _stream_results(self, provider_id: str) -> httpx2.Response:
        # The batch's `results_url` would bypass a gateway in `base_url`.
        path = f"{BATCHES_PATH}/{quote(provider_id, safe='')}/results"
        return await self.batch_client.get(path, cast_to=httpx2.Response, stream=True)

    async def _fetch_first_result(self, provider_id: str) -> str:
        response = await self._stream_results(provider_id)
        try:
            return await anext(response.aiter_lines())
        finally:
            await response.aclose()
