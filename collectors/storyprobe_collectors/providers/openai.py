"""OpenAI's chat completions and Batch API."""

from datetime import UTC, datetime
from typing import IO, Any, get_args

import httpx2
from openai import AsyncOpenAI
from pydantic_core import to_json

from storyprobe_collectors.config.hosts import PROVIDER_HOSTS, is_loopback_url
from storyprobe_collectors.json_values import JsonObject, get_json_path, parse_json
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.batching import BatchState, BatchStatus
from storyprobe_collectors.providers.chat import ChatProvider
from storyprobe_collectors.providers.http import capture_response
from storyprobe_collectors.providers.sdk import SdkProvider
from storyprobe_collectors.request import Request

BATCH_STATES: dict[str, BatchState] = {state: state for state in get_args(BatchState)}


class OpenAIProvider(ChatProvider, SdkProvider[AsyncOpenAI]):
    def create_client(self, http_client: httpx2.AsyncClient, api_key: str) -> AsyncOpenAI:
        url = self.endpoint.url
        return AsyncOpenAI(api_key=api_key, base_url=url, max_retries=0, http_client=http_client)

    def get_limit_fields(self) -> JsonObject:
        fields: JsonObject = {"max_completion_tokens": self.model.output_limit}
        # Shuffled prompts never hit the cache, and cache writes cost extra. Azure and gateways
        # may reject `prompt_cache_options`, so their price includes cache writes.
        url = self.endpoint.url
        accepts_cache_options = PROVIDER_HOSTS["openai"].matches_url(url) or is_loopback_url(url)
        if self.model.capabilities.cache_write_factor and accepts_cache_options:
            fields["prompt_cache_options"] = {"mode": "explicit"}
        return fields

    async def send(self, request: Request, response_index: int) -> Response:
        # `chat.completions.create` spends more CPU time on type checks than on the request.
        body = to_json(self.build_payload(request))
        sdk_call = self.direct_client.post(self.completions_url, content=body, cast_to=bytes)
        return await capture_response(sdk_call)

    async def fetch_retirement_notice(self) -> str | None:
        response = await capture_response(self.direct_client.models.retrieve(str(self.model.model)))
        end_date = get_json_path(parse_json(response.body), "shutdown_date")
        if isinstance(end_date, str) and "2000" < end_date[:10] < str(datetime.now(UTC).date()):
            return f"{self.model.model} was retired on {end_date[:10]}."
        return None

    async def upload_items(self, batch_id: str, items: list[bytes]) -> str:
        file = f"{batch_id}.jsonl", b"\n".join([*items, b""])
        return (await self.batch_client.files.create(file=file, purpose="batch")).id

    async def create_batch(self, batch_id: str, batch_input: str) -> str:
        batch = await self.batch_client.batches.create(
            input_file_id=batch_input,
            endpoint="/v1/chat/completions",
            completion_window="24h",
            metadata={"storyprobe": batch_id},
        )
        return batch.id

    async def find_batch(self, batch_id: str, item_count: int, start_time: datetime) -> str | None:
        async for page in (await self.batch_client.batches.list(limit=100)).iter_pages():
            for batch in page.data:
                if get_json_path(batch.metadata, "storyprobe") == batch_id:
                    return batch.id
                if batch.created_at < start_time.timestamp():
                    return None
        return None

    async def fetch_batch_status(self, provider_id: str) -> BatchStatus:
        batch = await self.batch_client.batches.retrieve(provider_id)
        errors = (batch.errors and batch.errors.data) or []
        is_queue_full = any(error.code == "token_limit_exceeded" for error in errors)
        return BatchStatus(
            "queue_full" if is_queue_full else BATCH_STATES.get(batch.status, "running"),
            [file_id for file_id in (batch.output_file_id, batch.error_file_id) if file_id],
            " ".join(str(error.message) for error in errors[:3]),
        )

    async def download_results(self, file_id: str, output_file: IO[bytes]) -> None:
        async with self.batch_client.files.with_streaming_response.content(file_id) as response:
            async for chunk in response.iter_bytes():
                output_file.write(chunk)

    def parse_item_line(self, line: Any) -> tuple[int | None, Any]:
        status = get_json_path(line, "response", "status_code")
        if isinstance(status, int):
            return status, get_json_path(line, "response", "body")
        error_code = get_json_path(line, "error", "code")
        return None if error_code in ("batch_expired", "batch_cancelled") else 500, line
