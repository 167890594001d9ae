"""Any server with OpenAI's chat API.

OpenAI's SDK is not used, because it would add keys and headers from OPENAI_* variables.
"""

import aiohttp

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.chat import ChatProvider
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.providers.http_session import HttpSession, read_limited_body
from storyprobe_collectors.providers.network import ConnectError, build_error_response
from storyprobe_collectors.request import Request


class OpenAICompatibleProvider(ChatProvider):
    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self._session = HttpSession(model, endpoint)

    async def send(self, request: Request, response_index: int) -> Response:
        options = {"json": self.build_payload(request), "headers": self.endpoint.bearer_headers}
        try:
            response = await self._session.send("POST", self.completions_url, **options)
            async with response:
                content = await read_limited_body(response.content.iter_any())
                return Response.from_bytes(response.status, content, response.headers)
        except (ConnectError, aiohttp.ClientError, OSError) as error:
            return build_error_response(error)

    async def close(self) -> None:
        await self._session.close()
