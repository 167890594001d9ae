"""Qwen, through DashScope's OpenAI-compatible mode."""

import asyncio
import threading
from concurrent.futures import Future
from io import BytesIO
from typing import Any

import requests
from pydantic_core import to_json
from requests.adapters import HTTPAdapter

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.json_values import drop_unset_fields
from storyprobe_collectors.providers import network
from storyprobe_collectors.providers.base import MAX_BODY_BYTES, Response
from storyprobe_collectors.providers.chat import ChatProvider
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.request import Request


class QwenProvider(ChatProvider):
    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self._route = network.resolve_route(endpoint.url, has_key=bool(endpoint.key))
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.proxies = drop_unset_fields(all=self._route.proxy_url)
        self._session.headers.update(endpoint.bearer_headers)
        self._session.mount(endpoint.url, _RouteAdapter(self._route, model.concurrency))

    async def send(self, request: Request, response_index: int) -> Response:
        body = BytesIO(to_json(self.build_payload(request)))
        future = Future[Response]()
        future.set_running_or_notify_cancel()

        def resolve_future() -> None:
            try:
                future.set_result(self._post_body(body))
            except Exception as error:
                # The exception type is ambiguous, but `body` is unread if nothing was sent.
                if not body.tell():
                    error = network.ConnectError.from_error(error, self._route.proxy_url)
                future.set_result(network.build_error_response(error))

        # A thread pool's worker would keep the process alive after a second Ctrl-C.
        threading.Thread(target=resolve_future, daemon=True).start()
        return await asyncio.wrap_future(future)

    async def close(self) -> None:
        self._session.close()

    def _post_body(self, body: BytesIO) -> Response:
        with self._session.post(
            self.completions_url,
            data=body,
            headers={"Content-Type": "application/json"},
            timeout=(network.get_connect_timeout(self.model), self.model.timeout_seconds + 1),
            allow_redirects=False,
            stream=True,
        ) as response:
            content = bytearray()
            for chunk in response.iter_content(65_536):
                content += chunk
                if len(content) > MAX_BODY_BYTES:
                    break
            return Response.from_bytes(response.status_code, bytes(content), response.headers)


class _RouteAdapter(HTTPAdapter):
    """Applies a route's TLS context and the socket options to `requests`."""

    def __init__(self, route: network.Route, pool_size: int) -> None:
        self._ssl_context = route.ssl_context
        self._options: dict[str, Any] = {
            "socket_options": network.SOCKET_OPTIONS,
            "ssl_context": route.ssl_context,
        }
        super().__init__(pool_maxsize=pool_size)

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, **(options | self._options))

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(
            proxy, proxy_ssl_context=self._ssl_context, **self._options
        )

    def cert_verify(self, *args: Any, **options: Any) -> None:
        """The route's context verifies certificates. The base method would add certifi's CAs."""
