"""Polls one submitted batch until it reaches a terminal state, then records its results."""

import asyncio
import errno
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from tempfile import TemporaryFile
from typing import IO

from storyprobe_collectors.execution.model_worker import ModelWorker
from storyprobe_collectors.execution.retry import (
    FailureStreak,
    compute_backoff_seconds,
    parse_retry_after,
)
from storyprobe_collectors.json_values import parse_json
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.batching import AmbiguousBatchError, BatchProvider, BatchStatus
from storyprobe_collectors.providers.classification import (
    FATAL_FAILURES,
    REJECTED,
    AttemptResult,
    classify_response,
)
from storyprobe_collectors.providers.http import extract_response
from storyprobe_collectors.providers.usage import NOT_BILLED
from storyprobe_collectors.storage.open_batches import OpenBatch

# The maximum delay before an unconfirmed submission appears in the provider's batch list.
LISTING_DELAY = timedelta(seconds=30)
MAX_CLOCK_SKEW = timedelta(days=1)
MAX_DOWNLOAD_ATTEMPTS = 3
NOT_SUBMITTED = AttemptResult("batch_not_submitted", NOT_BILLED)
# A regular expression finds the id even in a line that is too large or malformed to parse.
ITEM_ID_PATTERN = re.compile(rb'"(?:custom_id|key)"\s*:\s*"([0-9a-f]{32}-\d+)"')


@dataclass(eq=False)
class RetriesExhaustedError(Exception):
    result: AttemptResult


@dataclass
class BatchPoller:
    worker: ModelWorker
    provider: BatchProvider
    batch: OpenBatch
    # The result of each item that ended without a response, by request id.
    failures: dict[str, AttemptResult] = field(default_factory=dict)

    async def poll_until_done(self) -> BatchStatus | None:
        """Return the final status, or None if the batch never started or cannot be polled."""
        batch = self.batch
        try:
            if batch.submitted_at and not (batch.provider_id or batch.is_abandoned):
                batch.provider_id = await self._find_provider_id(batch.submitted_at)
                self.record_event("submitted" if batch.provider_id else "not_found")
            if batch.provider_id and not batch.is_abandoned:
                return await self._fetch_results(batch.provider_id)
        except RetriesExhaustedError as error:
            self.worker.queue.close(self._describe_polling_failure(error.result))
            return None
        self.fail_open_items(AttemptResult("batch_missing") if batch.provider_id else NOT_SUBMITTED)
        return None

    async def call_with_retries[Result](self, operation: Callable[[], Awaitable[Result]]) -> Result:
        model = self.worker.model
        streak = FailureStreak(model.is_loopback, has_succeeded=bool(self.batch.submitted_at))
        while True:
            try:
                return await asyncio.wait_for(operation(), model.timeout_seconds)
            except AmbiguousBatchError:
                raise
            except Exception as error:
                if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise  # The local disk failed, not the provider.
                response = extract_response(error)
            result = classify_response(self.provider, response)
            streak.record_failure(str(result.failure))
            if result.failure in (*FATAL_FAILURES, REJECTED) or streak.is_retry_limit_exceeded():
                raise RetriesExhaustedError(result)
            backoff_seconds = compute_backoff_seconds(streak.length)
            await asyncio.sleep(max(backoff_seconds, parse_retry_after(response)))

    def record_event(self, state: str, detail: str = "") -> None:
        worker = self.worker
        self.batch.record_event(worker.context.journal, state, worker.sanitize_text(detail))

    def fail_open_items(self, result: AttemptResult) -> None:
        for item_id in list(self.batch.intents):
            self._record_item(item_id, Response(None, result.message), result)

    async def _find_provider_id(self, submitted_at: datetime) -> str | None:
        self.worker.notify("checking whether a batch was submitted.")
        criteria = self.batch.id, len(self.batch.intents), submitted_at - MAX_CLOCK_SKEW
        for poll_number in count(1):
            has_delay_elapsed = datetime.now(UTC) >= submitted_at + LISTING_DELAY
            with suppress(AmbiguousBatchError):
                found_id = await self.call_with_retries(lambda: self.provider.find_batch(*criteria))
                if found_id or has_delay_elapsed:
                    break
            await asyncio.sleep(compute_backoff_seconds(poll_number))
        return found_id

    async def _fetch_results(self, provider_id: str) -> BatchStatus:
        for poll_number in count(1):
            status = await self.call_with_retries(
                partial(self.provider.fetch_batch_status, provider_id)
            )
            if status.state != "running":
                break
            await asyncio.sleep(compute_backoff_seconds(poll_number))
        await self._record_results(status)
        missing_count = len(self.batch.intents)
        result = AttemptResult("batch_missing", None, f"No result; the batch {status.state}.")
        if status.state in ("failed", "queue_full"):
            result = AttemptResult(f"batch_{status.state}", NOT_BILLED, status.detail)
        self.fail_open_items(result)
        self.record_event(status.state, status.detail)
        if self.failures:
            self.worker.notify(
                f"batch {self.worker.sanitize_text(provider_id)} ended ({status.state}) with"
                f" {len(self.failures):,} failed requests, {missing_count:,} with no result line."
            )
        return status

    async def _record_results(self, status: BatchStatus) -> None:
        """Download and record the results, retrying on an error page or another batch's file."""
        for attempt_number in range(1, MAX_DOWNLOAD_ATTEMPTS + 1):
            with TemporaryFile() as file:
                await self.call_with_retries(partial(self._download_files, status, file))
                # Recording does not await, so all reservations are settled atomically.
                line_matches = [self._record_line(line.strip()) for line in file if line.strip()]
            is_unexpectedly_empty = not line_matches and status.state == "completed"
            if not self.batch.intents or (all(line_matches) and not is_unexpectedly_empty):
                return
            await asyncio.sleep(compute_backoff_seconds(attempt_number))
        message = "the downloaded file does not contain this batch's results"
        raise RetriesExhaustedError(AttemptResult("batch_missing", None, message))

    async def _download_files(self, status: BatchStatus, output_file: IO[bytes]) -> None:
        output_file.seek(0)
        output_file.truncate()
        for file_id in status.result_file_ids:
            await self.provider.download_results(file_id, output_file)
            output_file.write(b"\n")
        output_file.seek(0)

    def _record_line(self, line: bytes) -> bool:
        """Record the line if its item is open. Return False if it is not from this batch."""
        match = ITEM_ID_PATTERN.search(line)
        item_id = match[1].decode() if match else ""
        if item_id not in self.batch.intents:
            return item_id.startswith(self.batch.id)
        response = Response.from_bytes(200, line, {})
        line_json = parse_json(response.body)
        http_status, body = self.provider.parse_item_line(line_json) if line_json else (200, None)
        response = replace(response, status=http_status)
        result = AttemptResult("batch_expired", NOT_BILLED, response.body)
        if http_status:
            result = classify_response(self.provider, response, body or {})
        self._record_item(item_id, response, result)
        return True

    def _record_item(self, item_id: str, response: Response, result: AttemptResult) -> None:
        self.worker.record_attempt(self.batch.intents[item_id], response, result)
        intent = self.batch.intents.pop(item_id)
        if result.failure:
            self.failures[intent.request_id] = result

    def _describe_polling_failure(self, result: AttemptResult) -> str:
        batch = self.batch
        cause = self.worker.sanitize_text(result.message)
        if batch.provider_id:
            return (
                f"batch {batch.provider_id} cannot be fetched [{cause}]. Collect again later. If"
                f" the batch is permanently lost, add `--settle {batch.id} none` to resubmit it."
            )
        return (
            f"a batch of {len(batch.intents):,} requests may have been submitted at"
            f" {batch.submitted_at:%Y-%m-%d %H:%M} UTC, and the provider's batches cannot be listed"
            f" [{cause}]. Run `storyprobe collect` with `--settle {batch.id} ID`, where ID is the"
            " batch id in the provider's console, or `none` if there is no such batch."
        )
