"""httpx2 clients for the provider SDKs.

They disable retries, strip auth headers on cross-origin redirects and limit the response size.
"""

from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx2

from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.http_session import HttpSession, read_limited_body
from storyprobe_collectors.providers.network import build_error_response, list_causes

AUTH_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")


@dataclass
class _BodyStream(httpx2.AsyncByteStream):
    response: aiohttp.ClientResponse

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self.response.content.iter_any()

    async def aclose(self) -> None:
        self.response.release()


@dataclass
class _AiohttpTransport(httpx2.AsyncBaseTransport):
    session: HttpSession

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        body = await request.aread()
        request.headers.pop("transfer-encoding", None)
        options = {"headers": request.headers, "data": body or None, "auto_decompress": False}
        response = await self.session.send(request.method, str(request.url), **options)
        stream = _BodyStream(response)
        return httpx2.Response(response.status, headers=response.raw_headers, stream=stream)


class _InterceptedResponse(Exception):
    def __init__(self, response: Response) -> None:
        super().__init__()  # No arguments: an SDK may log them, and the body may contain the key.
        self.response = response


class InterceptingClient(httpx2.AsyncClient):
    """The SDK builds and signs the request, and `send` raises the response as an exception.

    The SDKs do not limit the body size, and raise different exceptions for a non-JSON body.
    """

    def __init__(self, session: HttpSession) -> None:
        super().__init__(transport=_AiohttpTransport(session), timeout=None, trust_env=False)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, stream=True, follow_redirects=False)
        try:
            content = await read_limited_body(response.aiter_bytes())
        finally:
            await response.aclose()
        captured_response = Response.from_bytes(response.status_code, content, response.headers)
        raise _InterceptedResponse(captured_response)


async def capture_response(sdk_call: Awaitable[object]) -> Response:
    try:
        await sdk_call
    except Exception as error:
        for cause in list_causes(error):
            if isinstance(cause, _InterceptedResponse):
                return cause.response
        return extract_response(error)
    raise TypeError("sdk_call did not use an InterceptingClient")


def extract_response(sdk_error: Exception) -> Response:
    response = getattr(sdk_error, "response", None)
    if isinstance(response, httpx2.Response):
        return Response(response.status_code, response.text, response.headers)
    return build_error_response(sdk_error)


def create_batch_client(session: HttpSession, base_url: str) -> httpx2.AsyncClient:
    """Return a client that follows redirects and has no response size limit, for batch files."""
    origin = httpx2.URL(base_url)

    async def strip_cross_origin_auth(request: httpx2.Request) -> None:
        if (request.url.scheme, request.url.netloc) != (origin.scheme, origin.netloc):
            for header in AUTH_HEADERS:
                request.headers.pop(header, None)

    return httpx2.AsyncClient(
        transport=_AiohttpTransport(session),
        timeout=None,
        trust_env=False,
        follow_redirects=True,
        event_hooks={"request": [strip_cross_origin_auth]},
    )
