"""Executes attempts: reserve the cost, journal the intent, send, classify, record, settle."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from storyprobe_collectors.budget.prices import compute_cost, compute_max_cost, compute_max_usage
from storyprobe_collectors.config.hosts import is_loopback_url
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.execution import retry
from storyprobe_collectors.execution.concurrency_limiter import AdaptiveConcurrencyLimiter
from storyprobe_collectors.execution.context import CollectionContext
from storyprobe_collectors.execution.job_queue import BUDGET_REACHED, JobQueue
from storyprobe_collectors.identity import parse_request_id
from storyprobe_collectors.providers.base import Provider, Response
from storyprobe_collectors.providers.classification import (
    FATAL_FAILURES,
    REJECTED,
    AttemptResult,
    classify_response,
)
from storyprobe_collectors.request import Request
from storyprobe_collectors.storage import records
from storyprobe_collectors.storage.backlog import Job

# Staggers the first requests, whose responses would otherwise arrive in bursts that load the CPU.
STAGGER_SECONDS = 0.003
FAILURE_DESCRIPTIONS = {
    "auth": "the API key was rejected",
    "quota": "the account is out of credit or quota",
    "not_found": "the model is unknown or retired, or the URL is incorrect",
    "redirect": "the server redirects, and the API key is never forwarded. Correct the URL",
    "rejected": "the provider rejects the requests",
    "unreachable": "the server cannot be reached",
}


class ModelWorker:
    def __init__(self, context: CollectionContext, provider: Provider, queue: JobQueue) -> None:
        self.context = context
        self.provider = provider
        self.model = provider.model
        self.queue = queue
        self._price = context.prices.by_model.get(self.model.name)
        self._max_output_tokens = self.model.output_limit or 0
        self._streak = retry.FailureStreak(is_loopback_url(provider.endpoint.url))
        self._limiter = AdaptiveConcurrencyLimiter(self.model.concurrency, self._streak)
        self._failure_counts = Counter[str]()
        arms = [arm for arm in context.plan.arms if arm.model is self.model]
        self._sent_parameters = {arm.id: provider.serialize_parameters(arm) for arm in arms}

    async def send_direct_requests(self, job_limit: int | None = None) -> None:
        jobs = islice(iter(self.queue.pop_job, None), job_limit)
        slots = range(self.provider.fixed_concurrency or self.model.concurrency)[:job_limit]
        await asyncio.wait([self.queue.send_tasks.start(self._send_jobs(i, jobs)) for i in slots])

    async def _send_jobs(self, slot_index: int, jobs: Iterator[Job]) -> None:
        await asyncio.sleep(slot_index * STAGGER_SECONDS)
        for job in jobs:
            request = self.context.plan.build_request(job.arm, job.unit)
            await self._send_with_retries(request, job.response_index)

    async def _send_with_retries(self, request: Request, response_index: int) -> None:
        failure_count = billed_failure_count = 0
        for attempt_number in count(1):
            async with self._limiter.acquire_slot():
                result = await self._make_attempt(request, response_index)
            if not result or result.failure in (None, REJECTED):
                return
            failure_count += result.failure not in retry.UNCOUNTED_FAILURES
            billed_failure_count += result.has_billed_tokens
            if failure_count >= retry.MAX_ATTEMPTS_PER_REQUEST:
                return
            if billed_failure_count >= retry.MAX_BILLED_FAILURES_PER_REQUEST:
                return
            await asyncio.sleep(retry.compute_backoff_seconds(attempt_number))

    async def _make_attempt(self, request: Request, response_index: int) -> AttemptResult | None:
        """Send `request` once. Return None if the reservation or validity check fails."""
        intent = self.build_intent(request, records.generate_id())
        if not await self.check_validity_and_reserve(intent):
            # A failed validity check has already set the stop reason, which `abort` keeps.
            self.queue.abort(BUDGET_REACHED)
            return None
        with self.queue.send_tasks.defer_cancellation():
            intent = self.record_intent(request, intent)
            if intent.reserved_usd or intent.is_paid:
                await asyncio.to_thread(self.context.journal.sync)
            sent_at = time.monotonic()
            response = await self._send_request(request, response_index)
            result = classify_response(self.provider, response)
            self.record_attempt(intent, response, result)
        self._update_retry_state(response, result, sent_at)
        return result

    def build_intent(
        self, request: Request, attempt_id: str, batch_id: str | None = None
    ) -> records.IntentRecord:
        usage = compute_max_usage(request, self._max_output_tokens)
        reserved_usd = compute_max_cost(self._price, usage, bool(batch_id)) if self._price else None
        return records.IntentRecord(
            attempt_id=attempt_id,
            request_id=request.id,
            created_at="",  # `record_intent` sets it.
            is_paid=self.model.is_paid,
            reserved_input_tokens=usage.input,
            reserved_output_tokens=usage.output,
            reserved_usd=reserved_usd,
            batch_id=batch_id,
        )

    async def check_validity_and_reserve(self, intent: records.IntentRecord) -> bool:
        """Return False if either step fails. Skip the check if the budget is exhausted."""
        reserved_usd = intent.reserved_usd or 0
        is_reservable = self.context.budget.can_reserve(reserved_usd)
        if is_reservable and not await self.queue.check_validity(self.sanitize_text):
            return False
        return await self.context.budget.reserve(reserved_usd)

    def record_intent(self, request: Request, intent: records.IntentRecord) -> records.IntentRecord:
        """Journal the request and its intent, and return the intent with its timestamp."""
        intent = replace(intent, created_at=records.format_current_time())
        self.context.journal.append(records.RequestRecord.from_request(request))
        if not self.model.is_in_process:
            self.context.journal.append(intent)
        return intent

    async def _send_request(self, request: Request, response_index: int) -> Response:
        # An in-process model cannot hang on the network, and a retry would only repeat its work.
        timeout_seconds = None if self.model.is_in_process else self.model.timeout_seconds
        try:
            async with asyncio.timeout(timeout_seconds):
                return await self.provider.send(request, response_index)
        except TimeoutError:
            message = f"No response in {timeout_seconds:g} s."
            return Response(None, message, transport_failure="timeout")
        except UserError as error:
            return Response(None, str(error), transport_failure=REJECTED)

    def record_attempt(
        self, intent: records.IntentRecord, response: Response, result: AttemptResult
    ) -> None:
        """Journal the response, settle its reservation, and update the counters and marker."""
        usage = result.usage
        reserved_usd = charged_usd = intent.reserved_usd or 0
        if usage and self._price:
            charged_usd = compute_cost(self._price, usage, bool(intent.batch_id))
            self.observe_output_tokens(usage.output)
        # An exception's message may contain lone surrogates.
        body = response.body.encode(errors="replace").decode() if result.failure else response.body
        attempt = records.AttemptRecord(
            attempt_id=intent.attempt_id,
            request_id=intent.request_id,
            body=self.provider.endpoint.redact_key(body, is_model_output=not result.failure),
            started_at=intent.created_at,
            envelope=self.provider.envelope,
            endpoint=self.provider.endpoint.url or None,
            sent=self._sent_parameters.get(parse_request_id(intent.request_id)[0]),
            batch_id=intent.batch_id,
            http_status=response.status,
            failure=result.failure,
            is_oversized=response.is_oversized,
            billed_input_tokens=usage.input if usage else None,
            billed_output_tokens=usage.output if usage else None,
            price=vars(self._price) if self._price else None,
            charged_usd=charged_usd if self._price else None,
        )
        self.context.journal.append(attempt)
        self.context.budget.settle_reservation(reserved_usd, charged_usd)
        if not usage:
            self.context.result.presumed_usd += charged_usd
        self._update_counts_and_marker(intent, result)

    def _update_counts_and_marker(
        self, intent: records.IntentRecord, result: AttemptResult
    ) -> None:
        if result.failure:
            self.context.result.failure_counts[result.failure] += 1
            self._failure_counts[result.failure] += 1
            if self._failure_counts[result.failure] == 1 and not intent.batch_id:
                self.notify(
                    f"an attempt failed ({result.failure}). {self.sanitize_text(result.message)}"
                )
            return
        self.queue.record_response(intent.request_id)
        self.context.result.response_count += 1
        self.context.advance_progress()
        if (intent.is_paid or intent.reserved_usd) and not intent.batch_id:
            self.context.marker.mark_paid_attempt(intent.attempt_id)

    def _update_retry_state(
        self, response: Response, result: AttemptResult, sent_at: float
    ) -> None:
        if not result.failure:
            self._limiter.record_success()
            return
        delay_seconds = retry.parse_retry_after(response)
        self._limiter.record_failure(result.failure, sent_at, delay_seconds)
        # An HTTP 200 without usage may be transient, but not from a model that has never responded.
        is_presumed_billed = response.status == 200 and not self.queue.response_count
        is_billed_failure = result.has_billed_tokens or is_presumed_billed
        self._streak.billed_count += self.model.is_paid and is_billed_failure
        is_exhausted = self._streak.is_retry_limit_exceeded(self._limiter.in_flight_count)
        if result.failure in FATAL_FAILURES or is_exhausted:
            self.queue.abort(self.describe_failure(result))
        elif delay_seconds > retry.MAX_RETRY_TIMEOUT_SECONDS:
            self.queue.abort(f"the provider's retry delay is {delay_seconds / 60:,.0f} minutes.")

    def observe_output_tokens(self, token_count: int) -> None:
        """Increase the output tokens reserved per attempt to at least `token_count`."""
        if self._price and token_count > self._max_output_tokens == self.model.output_limit:
            self.notify(
                f"billed {token_count:,} output tokens, above its limit of"
                f" {self._max_output_tokens:,}. Requests in flight may exceed the budget."
            )
        self._max_output_tokens = max(self._max_output_tokens, token_count)

    def describe_failure(self, result: AttemptResult) -> str:
        default_description = f"the retry limit was exceeded ({result.failure})"
        description = FAILURE_DESCRIPTIONS.get(result.failure or "", default_description)
        return f"{description} [{self.provider.endpoint.url}: {self.sanitize_text(result.message)}]"

    def sanitize_text(self, server_text: str) -> str:
        """Return `server_text` as one printable line, truncated and with the API key redacted."""
        line = " ".join(self.provider.endpoint.redact_key(server_text).split())[:300]
        return "".join(char if char.isprintable() else "?" for char in line)

    def notify(self, message: str) -> None:
        self.context.console.notify(f"{self.model.name}: {message}")
