"""Submits one model's requests as batches, each at most once."""

import asyncio
import json
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from functools import partial

from storyprobe_collectors.execution import retry
from storyprobe_collectors.execution.batch_poller import (
    NOT_SUBMITTED,
    BatchPoller,
    RetriesExhaustedError,
)
from storyprobe_collectors.execution.job_queue import BUDGET_REACHED
from storyprobe_collectors.execution.model_worker import ModelWorker
from storyprobe_collectors.identity import parse_request_id
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.batching import BatchProvider, BatchStatus
from storyprobe_collectors.providers.classification import (
    FATAL_FAILURES,
    REJECTED,
    AttemptResult,
    classify_response,
)
from storyprobe_collectors.providers.http import extract_response
from storyprobe_collectors.storage.backlog import Job
from storyprobe_collectors.storage.open_batches import OpenBatch
from storyprobe_collectors.storage.records import generate_id

# These maximums are within every provider's limits, and bound a batch's memory usage.
MAX_BATCH_ITEMS = 10_000
MAX_BATCH_BYTES = 8 * 2**20
MAX_OPEN_BATCHES = 100
MAX_SUBMISSIONS_PER_REQUEST = 3
# Consecutive rejected submissions, with no batch open, after which the model is stopped.
MAX_REJECTED_SUBMISSIONS = 8
# After an error with any other status, the batch may have been created anyway.
REJECTION_STATUSES = (400, 401, 402, 403, 404, 405, 413, 422, 429)


class BatchSubmitter:
    def __init__(self, worker: ModelWorker, open_batches: list[OpenBatch]) -> None:
        assert isinstance(worker.provider, BatchProvider)
        self._worker = worker
        self._provider = worker.provider
        self._queue = worker.queue
        self._budget = worker.context.budget
        self._poll_tasks: set[asyncio.Task[None]] = set()
        self._max_item_count = MAX_BATCH_ITEMS
        self._max_open_batches = MAX_OPEN_BATCHES
        self._submission_counts = Counter[str]()
        self._rejection_count = 0
        self._is_budget_limited = False
        for batch in open_batches:
            for intent in batch.intents.values():
                self._budget.resume_reservation(intent.reserved_usd or 0)
            self._start_polling(BatchPoller(worker, self._provider, batch), was_only_batch=False)

    async def submit_batches(self) -> None:
        """Submit as many requests as the provider's queue and the budget allow."""
        study_name = self._worker.context.plan.study.name
        while len(self._poll_tasks) < self._max_open_batches:
            batch = OpenBatch(generate_id(), study_name, self._worker.model.name)
            poller = BatchPoller(self._worker, self._provider, batch)
            try:
                items = await self._fill_batch(batch)
                if not items:
                    return
                await self._submit_batch(poller, items)
            finally:
                if not batch.submitted_at:
                    poller.fail_open_items(NOT_SUBMITTED)
            # The remaining budget would only cover batches of one item.
            if self._is_budget_limited and self._poll_tasks:
                return

    async def wait_for_batch(self) -> bool:
        """Wait until one batch terminates. Return False if no batch is open."""
        if not self._poll_tasks:
            return False
        await asyncio.wait(self._poll_tasks, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def _fill_batch(self, batch: OpenBatch) -> list[bytes]:
        items: list[bytes] = []
        byte_count = 0
        self._is_budget_limited = False
        for job in iter(self._queue.pop_job, None):
            request = self._worker.context.plan.build_request(job.arm, job.unit)
            intent = self._worker.build_intent(request, f"{batch.id}-{len(items)}", batch.id)
            # Only the first item blocks on the budget; later items would deadlock the batch.
            if items:
                is_reserved = self._budget.try_reserve(intent.reserved_usd or 0)
            else:
                is_reserved = await self._worker.check_validity_and_reserve(intent)
            if not is_reserved:
                self._queue.requeued_jobs.appendleft(job)
                self._is_budget_limited = True
                if not items:
                    self._queue.close(BUDGET_REACHED)
                break
            batch.intents[intent.attempt_id] = self._worker.record_intent(request, intent)
            item = self._provider.build_batch_item(intent.attempt_id, request)
            items.append(json.dumps(item).encode())
            byte_count += len(items[-1])
            await asyncio.sleep(0)  # Yield, so that other models can reserve budget.
            if len(items) >= self._max_item_count or byte_count >= MAX_BATCH_BYTES:
                break
        return items

    async def _submit_batch(self, poller: BatchPoller, items: list[bytes]) -> None:
        upload_items = partial(self._provider.upload_items, poller.batch.id, items)
        try:
            batch_input = await poller.call_with_retries(upload_items)
        except RetriesExhaustedError as error:
            await self._handle_rejection(poller, error.result, retry_after_seconds=0)
            return
        with self._queue.send_tasks.defer_cancellation():
            error_response = await self._create_batch(poller, batch_input)
        if error_response:
            result = classify_response(self._provider, error_response)
            await self._handle_rejection(poller, result, retry.parse_retry_after(error_response))

    async def _create_batch(self, poller: BatchPoller, batch_input: str) -> Response | None:
        """Return the provider's response if it proves that no batch was created."""
        batch = poller.batch
        was_only_batch = not self._poll_tasks
        # Once `submitted_at` is set, the batch is presumed to exist unless the provider rejects it.
        batch.submitted_at = datetime.now(UTC)
        poller.record_event("submitting")
        try:
            async with asyncio.timeout(self._worker.model.timeout_seconds):
                batch.provider_id = await self._provider.create_batch(batch.id, batch_input)
        except Exception as error:
            response = extract_response(error)
            if response.transport_failure == "unreachable" or response.status in REJECTION_STATUSES:
                poller.fail_open_items(NOT_SUBMITTED)
                poller.record_event("refused", response.body)
                return response
        if batch.provider_id:
            self._rejection_count = 0
            poller.record_event("submitted")
            self._worker.notify(
                f"submitted a batch of {len(batch.intents):,}. Processing may take 24 hours; you"
                " can press Ctrl-C and collect again later."
            )
        first_intent = next(iter(batch.intents.values()))
        if first_intent.is_paid or first_intent.reserved_usd:
            self._worker.context.marker.mark_paid_attempt(first_intent.attempt_id)
        self._start_polling(poller, was_only_batch)
        return None

    async def _handle_rejection(
        self, poller: BatchPoller, result: AttemptResult, retry_after_seconds: float
    ) -> None:
        """Requeue the items. Open batches may exhaust the quota, so wait for one before backoff."""
        poller.fail_open_items(NOT_SUBMITTED)
        self._requeue_requests(poller.failures)
        if await self.wait_for_batch():
            return
        self._rejection_count += 1
        is_fatal = result.failure in (*FATAL_FAILURES, "unreachable")
        if is_fatal or self._rejection_count >= MAX_REJECTED_SUBMISSIONS:
            self._queue.abort(self._worker.describe_failure(result))
        elif result.failure in (REJECTED, "rate_limited"):
            self._max_item_count = max(len(poller.failures) // 2, 1)
        backoff_seconds = retry.compute_backoff_seconds(self._rejection_count)
        delay_seconds = max(backoff_seconds, retry_after_seconds)
        await asyncio.sleep(min(delay_seconds, retry.MAX_RETRY_TIMEOUT_SECONDS))

    def _start_polling(self, poller: BatchPoller, was_only_batch: bool) -> None:
        async def poll_batch() -> None:
            status = await poller.poll_until_done() or BatchStatus("expired")
            self._handle_batch_end(status, poller.failures, was_only_batch)

        def settle_reservations(task: asyncio.Task[None]) -> None:
            # Charge open items their full reservation, so that other models do not block on them.
            self._poll_tasks.discard(task)
            for intent in poller.batch.intents.values():
                self._budget.settle_reservation(intent.reserved_usd or 0, intent.reserved_usd or 0)

        task = self._queue.poll_tasks.start(poll_batch())
        self._poll_tasks.add(task)
        task.add_done_callback(settle_reservations)

    def _handle_batch_end(
        self, status: BatchStatus, failures: dict[str, AttemptResult], was_only_batch: bool
    ) -> None:
        fatal_results = [result for result in failures.values() if result.failure in FATAL_FAILURES]
        if status.state == "queue_full" and not (was_only_batch and len(failures) == 1):
            self._max_open_batches = max(len(self._poll_tasks) - 1, 1)
            if was_only_batch:
                self._max_item_count = len(failures) // 2
            self._requeue_requests(failures)
        elif status.state in ("failed", "cancelled", "queue_full"):
            detail = self._worker.sanitize_text(status.detail)
            self._queue.close(f"the batch ended with state {status.state}. {detail}".strip())
        elif fatal_results:
            self._queue.close(self._worker.describe_failure(fatal_results[0]))
        else:
            submission_counts = self._submission_counts
            submission_counts.update(failures.keys())
            retryable_ids = [key for key, result in failures.items() if result.failure != REJECTED]
            self._requeue_requests(
                [k for k in retryable_ids if submission_counts[k] < MAX_SUBMISSIONS_PER_REQUEST]
            )

    def _requeue_requests(self, request_ids: Collection[str]) -> None:
        """Requeue `request_ids`, except requests that are no longer in the plan."""
        plan = self._worker.context.plan
        parsed_ids = [parse_request_id(request_id) for request_id in request_ids]
        arm_ids = {arm_id for arm_id, _ in parsed_ids}
        arms = {arm.id: arm for arm in plan.arms if arm.id in arm_ids}
        units = {arm_id: set(plan.list_units(arm)) for arm_id, arm in arms.items()}
        jobs = [Job(arms[id_], unit) for id_, unit in parsed_ids if unit in units.get(id_, ())]
        self._queue.requeued_jobs.extendleft(reversed(jobs))
