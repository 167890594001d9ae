"""The aiohttp session that every remote provider except Qwen uses, directly or under an SDK.

httpx2's own transport takes three times the CPU time per request.
"""

import socket
from collections.abc import AsyncIterable
from typing import Any

import aiohttp
from yarl import URL

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers import network
from storyprobe_collectors.providers.base import MAX_BODY_BYTES
from storyprobe_collectors.providers.endpoint import Endpoint


class HttpSession:
    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        route = network.resolve_route(endpoint.url, has_key=bool(endpoint.key))
        self._routes = {URL(endpoint.url).origin(): route}
        # Only a connect timeout is set, because the collector enforces the attempt timeout.
        connect_timeout = network.get_connect_timeout(model)
        # No default headers: aiohttp would send them, including the API key, to a proxy.
        self._session = aiohttp.ClientSession(
            connector=_Connector(limit=0, keepalive_timeout=4, socket_factory=_create_socket),
            timeout=aiohttp.ClientTimeout(connect=connect_timeout, ceil_threshold=60),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def send(self, method: str, url: str, **options: Any) -> aiohttp.ClientResponse:
        # A batch's result files may be on another origin, which receives no key.
        origin = URL(url).origin()
        proxy, ssl_context = self._routes.get(origin) or network.resolve_route(str(origin))
        return await self._session.request(
            method, url, proxy=proxy, ssl=ssl_context or True, allow_redirects=False, **options
        )

    async def close(self) -> None:
        await self._session.close()


class _Connector(aiohttp.TCPConnector):
    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> aiohttp.connector.Connection:
        """Wrap DNS, proxy tunnel and TLS errors, which precede the request, in ConnectError."""
        try:
            return await super().connect(req, traces, timeout)
        except Exception as error:
            raise network.ConnectError.from_error(error, req.proxy) from None


def _create_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    new_socket = socket.socket(*address[:3])
    for option in network.SOCKET_OPTIONS:
        new_socket.setsockopt(*option)
    return new_socket


async def read_limited_body(chunks: AsyncIterable[bytes]) -> bytes:
    """Stop reading after the first chunk that exceeds `MAX_BODY_BYTES`."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            break
    return bytes(content)
