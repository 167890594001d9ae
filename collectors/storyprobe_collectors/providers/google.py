"""Gemini's generateContent and Batch APIs."""

from datetime import datetime
from io import BytesIO
from typing import IO, Any

import httpx2
from google.genai import Client, types

from storyprobe_collectors.json_values import JsonObject, drop_unset_fields, get_json_path
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.batching import BatchState, BatchStatus
from storyprobe_collectors.providers.http import capture_response
from storyprobe_collectors.providers.sdk import SdkProvider
from storyprobe_collectors.request import Request

TERMINAL_STATES: dict[types.JobState | None, BatchState] = {
    types.JobState.JOB_STATE_SUCCEEDED: "completed",
    types.JobState.JOB_STATE_PARTIALLY_SUCCEEDED: "completed",
    types.JobState.JOB_STATE_EXPIRED: "expired",
    types.JobState.JOB_STATE_CANCELLED: "cancelled",
    types.JobState.JOB_STATE_FAILED: "failed",
}
# A batch reports an item's error as a gRPC code.
STATUS_BY_GRPC_CODE = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 14: 503, 16: 401}


class GoogleProvider(SdkProvider[Client]):
    envelope = "google"

    def create_client(self, http_client: httpx2.AsyncClient, api_key: str) -> Client:
        # With its own aiohttp session, the SDK would retry dropped requests and follow redirects.
        options = types.HttpOptions(
            base_url=self.endpoint.url,
            httpx_async_client=http_client,
            client_args={"trust_env": False},
        )
        return Client(vertexai=False, api_key=api_key, http_options=options)

    def translate_settings(self, schema: JsonObject | None) -> JsonObject:
        effort = self.model.reasoning_effort
        config = drop_unset_fields(
            **self.get_sampling_fields(top_p_name="topP"),
            maxOutputTokens=self.model.output_limit,
            thinkingConfig=drop_unset_fields(
                thinkingLevel=effort and effort.upper(), thinkingBudget=self.model.thinking_budget
            ),
            responseMimeType=schema and "application/json",
            responseJsonSchema=schema,
        )
        return {"generationConfig": config}

    def build_payload(self, request: Request) -> JsonObject:
        system_prompt = request.arm.system_prompt
        return self.build_parameters(request.schema) | drop_unset_fields(
            systemInstruction=system_prompt and {"parts": [{"text": system_prompt}]},
            contents=[{"role": "user", "parts": [{"text": request.prompt}]}],
        )

    async def send(self, request: Request, response_index: int) -> Response:
        # The payload is passed as `extra_body`, so that it equals the batch item payload.
        config = types.GenerateContentConfig(
            http_options=types.HttpOptions(extra_body=self.build_payload(request)),
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        sdk_call = self.direct_client.aio.models.generate_content(
            model=str(self.model.model), contents=request.prompt, config=config
        )
        return await capture_response(sdk_call)

    def build_batch_item(self, item_id: str, request: Request) -> JsonObject:
        return {"key": item_id, "request": self.build_payload(request)}

    async def upload_items(self, batch_id: str, items: list[bytes]) -> str:
        file = BytesIO(b"\n".join([*items, b""]))
        config = types.UploadFileConfig(display_name=batch_id, mime_type="application/jsonl")
        return (await self.batch_client.aio.files.upload(file=file, config=config)).name or ""

    async def create_batch(self, batch_id: str, batch_input: str) -> str:
        job = await self.batch_client.aio.batches.create(
            model=str(self.model.model), src=batch_input, config={"display_name": batch_id}
        )
        return job.name or ""

    async def find_batch(self, batch_id: str, item_count: int, start_time: datetime) -> str | None:
        async for job in await self.batch_client.aio.batches.list(config={"page_size": 100}):
            if job.display_name == batch_id:
                return job.name
        return None

    async def fetch_batch_status(self, provider_id: str) -> BatchStatus:
        job = await self.batch_client.aio.batches.get(name=provider_id)
        file_ids = [job.dest.file_name] if job.dest and job.dest.file_name else []
        state = TERMINAL_STATES.get(job.state, "running")
        return BatchStatus(state, file_ids, str(job.error or ""))

    async def download_results(self, file_id: str, output_file: IO[bytes]) -> None:
        await self.batch_client.aio.files.download(file=file_id, destination=output_file)  # type: ignore[call-overload]

    def parse_item_line(self, line: Any) -> tuple[int | None, Any]:
        error = get_json_path(line, "error") or get_json_path(line, "status")
        body = get_json_path(line, "response")
        if body or not error:
            return 200, body
        code = get_json_path(error, "code")
        code = code if isinstance(code, int) else 0
        return code if 400 <= code < 600 else STATUS_BY_GRPC_CODE.get(code, 500), {"error": error}
