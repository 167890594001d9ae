"""The base class of providers that are called through an official SDK."""

import os
from abc import abstractmethod
from functools import cached_property

import httpx2

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers.batching import BatchProvider
from storyprobe_collectors.providers.endpoint import Endpoint
from storyprobe_collectors.providers.http import InterceptingClient, create_batch_client
from storyprobe_collectors.providers.http_session import HttpSession

ACCOUNT_VARIABLES = ["OPENAI_ORG_ID", "OPENAI_PROJECT_ID"]
ACCOUNT_VARIABLES += ["OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"]


class SdkProvider[Client](BatchProvider):
    """`direct_client` is for use with `capture_response`, and `batch_client` for batch calls."""

    def __init__(self, model: ModelConfig, endpoint: Endpoint) -> None:
        super().__init__(model, endpoint)
        self._session = HttpSession(model, endpoint)
        self.direct_client = self._create_isolated_client(InterceptingClient(self._session))

    @cached_property
    def batch_client(self) -> Client:
        return self._create_isolated_client(create_batch_client(self._session, self.endpoint.url))

    @abstractmethod
    def create_client(self, http_client: httpx2.AsyncClient, api_key: str) -> Client:
        """Return the SDK's client, with its retries disabled."""

    async def close(self) -> None:
        await self._session.close()

    def _create_isolated_client(self, http_client: httpx2.AsyncClient) -> Client:
        # The headers that SDKs build from these variables must not reach a third-party host.
        variables = ACCOUNT_VARIABLES if self.model.base_url and self.model.api_key_env else []
        hidden_variables = {name: os.environ.pop(name) for name in variables if name in os.environ}
        try:
            # Without an API key, an SDK would fall back to other local credentials.
            return self.create_client(http_client, self.endpoint.key or "none")
        finally:
            os.environ.update(hidden_variables)
