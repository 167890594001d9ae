"""The interface that the collector requires of a provider with a batch API."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import IO, Any, Literal, NamedTuple

from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.providers.base import Provider
from storyprobe_collectors.request import Request

BatchState = Literal["running", "completed", "expired", "cancelled", "failed", "queue_full"]


class BatchStatus(NamedTuple):
    state: BatchState
    result_file_ids: Sequence[str] = ()
    detail: str = ""


class AmbiguousBatchError(Exception):
    """A listed batch cannot be identified until it reaches a terminal state."""


class BatchProvider(Provider):
    """Methods raise SDK exceptions. `batch_id` is the local id, and `provider_id` the remote id."""

    @abstractmethod
    def build_batch_item(self, item_id: str, request: Request) -> JsonObject: ...

    @abstractmethod
    async def upload_items(self, batch_id: str, items: list[bytes]) -> str:
        """Run the unbilled, retryable step of a submission. Return `create_batch`'s input."""

    @abstractmethod
    async def create_batch(self, batch_id: str, batch_input: str) -> str:
        """Submit exactly once, and return the provider's id for the batch."""

    @abstractmethod
    async def find_batch(self, batch_id: str, item_count: int, start_time: datetime) -> str | None:
        """Return the provider's id for a batch whose submission was not confirmed, or None."""

    @abstractmethod
    async def fetch_batch_status(self, provider_id: str) -> BatchStatus: ...

    @abstractmethod
    async def download_results(self, file_id: str, output_file: IO[bytes]) -> None: ...

    @abstractmethod
    def parse_item_line(self, line: Any) -> tuple[int | None, Any]:
        """Return an item's HTTP status and body. The status is None if the item never ran."""
