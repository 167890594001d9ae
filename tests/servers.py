"""A loopback server that implements the OpenAI, Anthropic, Gemini and DashScope APIs.

    with Server(lambda call: ModelResponse("[]")) as server:
        study = server.format_model_table("anthropic", batch=True)

`respond` receives each `Call` and returns text, a `ModelResponse` or a `RawResponse`.
"""

import asyncio
import json
import random
import re
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

import tomli_w
from aiohttp import web

MODELS = {
    "openai": "gpt-5.2",
    "anthropic": "claude-sonnet-5-6",
    "google": "gemini-4-neon",
    "qwen": "qwen-max",
    "openai-compatible": "some-model",
}
FINISH_REASONS = {
    "openai": {"complete": "stop", "truncated": "length", "refused": "content_filter"},
    "anthropic": {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"},
    "google": {"complete": "STOP", "truncated": "MAX_TOKENS", "refused": "SAFETY"},
}
GOOGLE_STATES = {"completed": "SUCCEEDED", "running": "RUNNING"}


@dataclass
class Call:
    envelope: str
    model: str
    body: dict
    headers: dict
    is_batch: bool = False

    @property
    def prompt(self):
        if self.envelope == "google":
            return self.body["contents"][0]["parts"][0]["text"]
        return self.body["messages"][-1]["content"]

    @property
    def api_key(self):
        header_names = ("authorization", "x-api-key", "x-goog-api-key")
        return "".join(self.headers.get(name, "") for name in header_names).removeprefix("Bearer ")


@dataclass
class ModelResponse:
    text: str | None
    finish_reason: str = "complete"
    served_model: str | None = None
    input_tokens: int | None = None
    # Excludes `reasoning_tokens`, which each envelope reports differently.
    output_tokens: int = 100
    reasoning_tokens: int = 0
    cached_tokens: int = 0
    delay_seconds: float = 0

    def build_body(self, call):
        finish_reason = FINISH_REASONS[call.envelope][self.finish_reason]
        model = self.served_model or call.model
        input_tokens = self.input_tokens or len(call.prompt) // 4
        total_output_tokens = self.output_tokens + self.reasoning_tokens
        cached_tokens = self.cached_tokens
        if call.envelope == "anthropic":
            blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": self.text}]
            usage = {
                "input_tokens": input_tokens - cached_tokens,
                "cache_read_input_tokens": cached_tokens,
                "output_tokens": total_output_tokens,
                "output_tokens_details": {"thinking_tokens": self.reasoning_tokens},
            }
            content = None if self.text is None else blocks
            return {
                "model": model,
                "content": content,
                "stop_reason": finish_reason,
                "usage": usage,
            }
        if call.envelope == "google":
            text = self.text or ""
            parts = [{"text": "Hm.", "thought": True}, {"text": text[:5]}, {"text": text[5:]}]
            candidates = [{"content": {"parts": parts}, "finishReason": finish_reason}]
            usage = {
                "promptTokenCount": input_tokens,
                "cachedContentTokenCount": cached_tokens,
                "candidatesTokenCount": self.output_tokens,
                "thoughtsTokenCount": self.reasoning_tokens,
            }
            candidates = [] if self.text is None else candidates
            return {"modelVersion": model, "candidates": candidates, "usageMetadata": usage}
        choice = {
            "message": {"role": "assistant", "content": self.text},
            "finish_reason": finish_reason,
        }
        usage = {
            "prompt_tokens": input_tokens,
            "completion_tokens": total_output_tokens,
            "total_tokens": input_tokens + total_output_tokens,
            "prompt_tokens_details": {"cached_tokens": cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": self.reasoning_tokens},
        }
        return {"model": model, "choices": [choice], "usage": usage}


@dataclass
class RawResponse:
    """A raw response. With no status, the connection is reset or the batch item is omitted."""

    status: int | None = None
    body: str | dict = ""
    headers: dict = field(default_factory=dict)
    delay_seconds: float = 0


@dataclass
class Batch:
    id: str
    envelope: str
    client_batch_id: str | None
    item_count: int
    results: list
    # running, completed, expired, cancelled, failed, or (OpenAI only) queue_full
    state: str
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))


def build_valid_selection(call, selection_count=5):
    """Return a valid selection response with the alphabetically first constraints."""
    constraints = sorted(re.findall(r"^- (.*)$", call.prompt, re.MULTILINE)[-50:])[:selection_count]
    selections = [{"constraint": text, "reason": "Mock."} for text in constraints]
    return json.dumps([*selections, {"compatibility": "Mock."}])


class Server:
    def __init__(self, respond=build_valid_selection, ssl_context=None):
        self.respond, self._ssl_context = respond, ssl_context
        self.calls, self.batches, self.files = [], {}, {}
        self.in_flight_count = self.max_in_flight_count = 0
        # The body of `GET models/NAME`. If None, that endpoint returns 404.
        self.model_info = None
        self.get_initial_batch_state = lambda item_count: "completed"
        # Called with a step ("upload", "create", "created", "list", "poll", "download"), and may
        # return a RawResponse to send instead. At "created" the batch already exists.
        self.intercept = lambda step: None
        self._id_counter = count(1)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._route_request)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        self._loop.run_until_complete(self._runner.setup())
        site = web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._ssl_context)
        self._loop.run_until_complete(site.start())
        self.port = self._runner.addresses[0][1]
        self.url = f"{'https' if self._ssl_context else 'http'}://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def get_base_url(self, provider):
        return self.url if provider in ("anthropic", "google") else f"{self.url}/v1"

    def format_model_table(self, provider="openai-compatible", **model_keys):
        """Return a [[models]] table for this server. A key whose value is None is omitted."""
        model = {"name": provider, "provider": provider, "model": MODELS[provider]}
        model |= {"base_url": self.get_base_url(provider)} | model_keys
        price = model.pop("price", None)
        table = tomli_w.dumps({key: value for key, value in model.items() if value is not None})
        price_lines = "".join(f"price.{kind} = {rate}\n" for kind, rate in (price or {}).items())
        return f"\n[[models]]\n{table}{price_lines}"

    async def _route_request(self, request):
        path = re.sub(r"^/(upload/)?v1\w*/", "", request.path)
        envelope = "openai"
        if "x-goog-api-key" in request.headers:
            envelope = "google"
        elif "anthropic-version" in request.headers:
            envelope, path = "anthropic", path.replace("messages/batches", "batches")
        for method, pattern, step, handler in [
            (
                "POST",
                r"chat/completions|messages|models/(.+):generateContent",
                None,
                self._handle_completion,
            ),
            ("GET", r"models/(.+)", None, self._get_model),
            ("POST", r"files", "upload", self._upload_file),
            ("POST", r"/resumable/(.+)", None, self._resume_upload),
            ("POST", r"batches|models/(.+):batchGenerateContent", "create", self._create_batch),
            ("GET", r"batches", "list", self._list_batches),
            ("GET", r"batches/([^/]+)", "poll", self._get_batch),
            (
                "GET",
                r"(?:files|batches)/(.+)(?:/content|/results|:download)",
                "download",
                self._download_results,
            ),
        ]:
            match = re.fullmatch(pattern, path)
            if request.method == method and match:
                result = step and self.intercept(step)
                result = result or await handler(request, envelope, *(match.groups() or [None]))
                return await self._send_response(request, result)
        return web.Response(status=404, text="<html>Not found</html>")

    async def _send_response(self, request, result):
        if not isinstance(result, RawResponse):
            return web.json_response(result)
        await asyncio.sleep(result.delay_seconds)
        if result.status is None and request.transport:
            request.transport.abort()
        is_text = isinstance(result.body, str)
        return web.Response(
            status=result.status or 500,
            text=result.body if is_text else json.dumps(result.body),
            content_type="text/html" if is_text else "application/json",
            headers=result.headers,
        )

    def _dispatch_call(self, request, envelope, model, body, is_batch=False):
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(envelope, model or body["model"], body, headers, is_batch)
        self.calls.append(call)
        result = self.respond(call)
        result = ModelResponse(result) if isinstance(result, str) else result
        return (
            result
            if isinstance(result, RawResponse)
            else RawResponse(200, result.build_body(call), {}, result.delay_seconds)
        )

    async def _handle_completion(self, request, envelope, model):
        result = self._dispatch_call(request, envelope, model, await request.json())
        self.in_flight_count += 1
        self.max_in_flight_count = max(self.max_in_flight_count, self.in_flight_count)
        try:
            await asyncio.sleep(result.delay_seconds)
        finally:
            self.in_flight_count -= 1
        return RawResponse(result.status, result.body, result.headers)

    async def _get_model(self, request, envelope, model):
        return self.model_info or RawResponse(404, "<html>Not found</html>")

    async def _upload_file(self, request, envelope, _):
        name = f"file-{next(self._id_counter)}"
        if envelope == "google":
            url = f"{request.scheme}://{request.host}/resumable/{name}"
            return RawResponse(200, {}, {"X-Goog-Upload-URL": url})
        with (await request.post())["file"].file as file:
            self.files[name] = file.read().decode()
        return {"id": name}

    async def _resume_upload(self, request, envelope, name):
        self.files[name] = self.files.get(name, "") + (await request.read()).decode()
        status = "final" if "finalize" in request.headers["X-Goog-Upload-Command"] else "active"
        return RawResponse(
            200, {"file": {"name": f"files/{name}"}}, {"X-Goog-Upload-Status": status}
        )

    async def _create_batch(self, request, envelope, model):
        body = await request.json()
        if envelope == "anthropic":
            client_batch_id, items = (
                None,
                [(item["custom_id"], item["params"]) for item in body["requests"]],
            )
        else:
            if envelope == "google":
                client_batch_id, file = (
                    body["batch"]["displayName"],
                    body["batch"]["inputConfig"]["fileName"],
                )
            else:
                client_batch_id, file = body["metadata"]["storyprobe"], body["input_file_id"]
            lines = map(json.loads, self.files[file.removeprefix("files/")].splitlines())
            id_key, body_key = ("key", "request") if envelope == "google" else ("custom_id", "body")
            items = [(line[id_key], line[body_key]) for line in lines]
        assert all(re.fullmatch(r"[\w-]{1,64}", item_id) for item_id, _ in items)
        state = self.get_initial_batch_state(len(items))
        processed_items = [] if state in ("failed", "queue_full") else items
        results = [
            (item_id, self._dispatch_call(request, envelope, model, item, True))
            for item_id, item in processed_items
        ]
        random.Random(0).shuffle(results)
        batch = Batch(
            f"batch-{next(self._id_counter)}", envelope, client_batch_id, len(items), results, state
        )
        self.batches[batch.id] = batch
        return self.intercept("created") or _serialize_batch(batch)

    async def _list_batches(self, request, envelope, _):
        batches = [
            _serialize_batch(batch)
            for batch in reversed(self.batches.values())
            if batch.envelope == envelope
        ]
        return (
            {"operations": batches}
            if envelope == "google"
            else {"data": batches, "has_more": False}
        )

    async def _get_batch(self, request, envelope, name):
        if name not in self.batches:
            return RawResponse(404, {"error": {"message": "No such batch."}})
        return _serialize_batch(self.batches[name])

    async def _download_results(self, request, envelope, name):
        results = self.batches[name.removesuffix("-errors")].results
        if envelope == "openai":
            results = [
                (item_id, result)
                for item_id, result in results
                if (result.status != 200) == name.endswith("-errors")
            ]
        lines = [
            _format_result_line(envelope, item_id, result)
            for item_id, result in results
            if result.status
        ]
        return RawResponse(200, "\n".join(map(json.dumps, lines)))


def _serialize_batch(batch):
    if batch.envelope == "google":
        state = GOOGLE_STATES.get(batch.state, batch.state.upper())
        metadata = {"displayName": batch.client_batch_id, "state": f"BATCH_STATE_{state}"}
        if batch.state == "completed":
            metadata["output"] = {"responsesFile": f"files/{batch.id}"}
        return {"name": f"batches/{batch.id}", "metadata": metadata}
    if batch.envelope == "anthropic":
        request_counts = dict.fromkeys(["succeeded", "errored", "canceled", "expired"], 0)
        return {
            "id": batch.id,
            "created_at": batch.created_at.isoformat(),
            "cancel_initiated_at": batch.created_at.isoformat()
            if batch.state == "cancelled"
            else None,
            "processing_status": "in_progress" if batch.state == "running" else "ended",
            "request_counts": request_counts | {"processing": batch.item_count},
        }
    status = {"running": "in_progress", "queue_full": "failed"}.get(batch.state, batch.state)
    job = {"id": batch.id, "status": status, "created_at": int(batch.created_at.timestamp())}
    if status == "failed":
        code = "token_limit_exceeded" if batch.state == "queue_full" else "invalid_request"
        job["errors"] = {"data": [{"code": code, "message": "The batch was not accepted."}]}
    elif status != "in_progress":
        job |= {"output_file_id": batch.id, "error_file_id": f"{batch.id}-errors"}
    return job | {"metadata": {"storyprobe": batch.client_batch_id}}


def _format_result_line(envelope, item_id, result):
    """Status 408 represents an item that expired before it was processed."""
    if envelope == "openai":
        if result.status == 408:
            return {"custom_id": item_id, "response": None, "error": {"code": "batch_expired"}}
        return {
            "custom_id": item_id,
            "response": {"status_code": result.status, "body": result.body},
        }
    if envelope == "google":
        error = {"error": {"code": 3 if result.status == 400 else 13, "message": "Mock error."}}
        return ({"response": result.body} if result.status == 200 else error) | {"key": item_id}
    error_type = "invalid_request_error" if result.status == 400 else "api_error"
    outcomes = {200: {"type": "succeeded", "message": result.body}, 408: {"type": "expired"}}
    error_result = {"type": "errored", "error": {"type": "error", "error": {"type": error_type}}}
    return {"custom_id": item_id, "result": outcomes.get(result.status, error_result)}
