"""Runs one collection: checks the plan and the budget, then starts a worker for each model."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection
from tqdm import tqdm

from storyprobe_collectors.budget.budget_tracker import BudgetTracker
from storyprobe_collectors.budget.collection_marker import CollectionMarker, lock_study_file
from storyprobe_collectors.budget.consent import list_spending_notices
from storyprobe_collectors.budget.prices import PriceList
from storyprobe_collectors.budget.spending import Spending, read_spending
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.execution.context import (
    CollectionContext,
    CollectionResult,
    Console,
    ValidityCheck,
)
from storyprobe_collectors.execution.job_queue import BUDGET_REACHED, INTERRUPTED, JobQueue
from storyprobe_collectors.execution.model_worker import ModelWorker
from storyprobe_collectors.providers.base import Provider
from storyprobe_collectors.providers.registry import create_provider
from storyprobe_collectors.request import Plan
from storyprobe_collectors.storage import consistency, plans, warehouse
from storyprobe_collectors.storage.backlog import Backlog
from storyprobe_collectors.storage.journal import Journal, open_journal
from storyprobe_collectors.storage.loader import load_in_background

if TYPE_CHECKING:
    from storyprobe_collectors.execution.batch_submitter import BatchSubmitter

PREFLIGHT_TIMEOUT_SECONDS = 15
# The grace period for free requests in flight after an interrupt. Paid requests time out.
INTERRUPT_GRACE_SECONDS = 30


@dataclass(frozen=True)
class Collector:
    plan: Plan
    warehouse_path: Path
    prices: PriceList
    console: Console
    validity_check: ValidityCheck | None
    # Whether to send paid requests whose responses are stored in another warehouse.
    ignores_marker: bool = False

    def collect(self, resend: Mapping[str, int] | None = None) -> CollectionResult:
        """Send the plan's pending requests, and the requests in `resend` (see `Backlog`)."""
        plan = self.plan
        path = self.warehouse_path
        if not path.exists():
            # Check first: a new warehouse would load the orphaned journal of a moved warehouse.
            self._check_marker(None, CollectionMarker(plan, path), Backlog(None, plan, resend))
        needs_lock = any(map(self.prices.may_incur_cost, plan.models)) and not self.ignores_marker
        with (
            open_journal(path, plan.study.name) as journal,
            lock_study_file(plan.path) if needs_lock else nullcontext(),
        ):
            marker = CollectionMarker(plan, path)
            with warehouse.open_read_only(path) as db:
                warehouse.limit_memory_and_threads(db)
                consistency.check_plan(db, plan)
                backlog = Backlog(db, plan, resend)
                self._check_marker(db, marker, backlog)
                marker.update_location(db)
                paid_models = backlog.list_paid_models()
                recent_ids = {m.name: backlog.read_recent_request_ids(db, m) for m in paid_models}
                spending = read_spending(db, plan.study.name, self.prices.by_model)
                notices = list(list_spending_notices(db, backlog, self.prices, spending))
                needs_confirmation = any(notice.needs_confirmation for notice in notices)
                if not needs_confirmation:
                    plans.store_plan(db, journal, plan)
            message = " ".join(notice.text for notice in notices)
            if needs_confirmation:
                # The warehouse is not locked during the confirmation prompt.
                self.console.confirm(message)
                with warehouse.open_read_only(path) as db:
                    plans.store_plan(db, journal, plan)
            elif message:
                self.console.notify(message)
            if paid_models:
                marker.check_writable()
            with load_in_background(journal, path, self.console.notify):
                try:
                    return asyncio.run(
                        self._execute_backlog(backlog, journal, marker, spending, recent_ids)
                    )
                except* (UserError, OSError) as errors:
                    raise errors.exceptions[0] from None

    def _check_marker(
        self, db: DuckDBPyConnection | None, marker: CollectionMarker, backlog: Backlog
    ) -> None:
        models = filter(self.prices.may_incur_cost, self.plan.models)
        if not self.ignores_marker and any(backlog.count_unsent(model.name) for model in models):
            message = marker.describe_missing_responses(db)
            if message:
                raise UserError(f"{message} Nothing was sent.")

    async def _execute_backlog(
        self,
        backlog: Backlog,
        journal: Journal,
        marker: CollectionMarker,
        spending: dict[str, Spending],
        recent_ids: dict[str, list[str]],
    ) -> CollectionResult:
        budget = BudgetTracker(self.plan.study.budget_usd, sum(s.total for s in spending.values()))
        result = CollectionResult(presumed_usd=sum(s.presumed for s in spending.values()))
        pending_count = sum(backlog.count_pending(model.name) for model in self.plan.models)
        providers = self._create_providers(backlog, result)
        workers: list[ModelWorker] = []
        with (
            tqdm(total=pending_count, unit=" responses", disable=None, leave=False) as progress_bar,
            self._handle_signals(workers, result),
            suppress(asyncio.CancelledError),
        ):
            outputs = self.console, self.validity_check, result, progress_bar.update
            context = CollectionContext(self.plan, self.prices, journal, budget, marker, *outputs)
            async with AsyncExitStack() as exit_stack, asyncio.TaskGroup() as group:
                for provider in providers:
                    exit_stack.push_async_callback(provider.close)
                    model = provider.model
                    queue = JobQueue(context, model, backlog, recent_ids.get(model.name, []), group)
                    worker = ModelWorker(context, provider, queue)
                    worker.observe_output_tokens(spending[model.name].max_output_tokens)
                    workers.append(worker)
                    queue.send_tasks.start(_drain_queue(worker, _create_submitter(worker, backlog)))
        for worker in workers:
            reason = worker.queue.stop_reason
            result.is_budget_reached |= reason == BUDGET_REACHED
            if reason and reason not in (BUDGET_REACHED, INTERRUPTED):
                result.stop_reasons[worker.model.name] = reason
        result.pending_count = pending_count - result.response_count
        return result

    def _create_providers(self, backlog: Backlog, result: CollectionResult) -> list[Provider]:
        providers = []
        for model in self.plan.models:
            try:
                if backlog.count_pending(model.name):
                    providers.append(create_provider(model, self.plan))
            except UserError as error:
                result.stop_reasons[model.name] = str(error)
                self.console.notify(f"Skipping {model.name}: {error}")
        return providers

    @contextmanager
    def _handle_signals(
        self, workers: list[ModelWorker], result: CollectionResult
    ) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        main_task = asyncio.current_task()

        def interrupt_workers() -> None:
            if result.is_interrupted and main_task:
                main_task.cancel()
                return
            result.is_interrupted = True
            for worker in workers:
                worker.queue.abort(INTERRUPTED)
                worker.queue.poll_tasks.cancel()
            timeouts = [worker.model.timeout_seconds for worker in workers if worker.model.is_paid]
            grace_seconds = max([INTERRUPT_GRACE_SECONDS, *timeouts])
            loop.call_later(grace_seconds, interrupt_workers)
            self.console.notify(
                f"Stopping when the requests in flight complete, within {grace_seconds:,.0f}"
                " seconds. Press Ctrl-C again to cancel these requests."
            )

        is_main_thread = threading.current_thread() is threading.main_thread()
        previous_handlers = {
            signum: signal.signal(signum, lambda *_: loop.call_soon_threadsafe(interrupt_workers))
            for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
            # Under nohup, SIGHUP must stay ignored.
            if is_main_thread
            and (signum, signal.getsignal(signum)) != (signal.SIGHUP, signal.SIG_IGN)
        }
        try:
            yield
        finally:
            for signum, handler in previous_handlers.items():
                signal.signal(signum, handler)


def _create_submitter(worker: ModelWorker, backlog: Backlog) -> BatchSubmitter | None:
    """Return None unless the model sets `batch` or has open batches, which are always polled."""
    open_batches = [batch for batch in backlog.batches if batch.model == worker.model.name]
    if not (worker.model.batch or open_batches):
        return None
    # Imported here because it loads the HTTP libraries.
    from storyprobe_collectors.execution.batch_submitter import BatchSubmitter

    return BatchSubmitter(worker, open_batches)


async def _drain_queue(worker: ModelWorker, submitter: BatchSubmitter | None) -> None:
    queue = worker.queue
    # Proxies often lack the model endpoint, so only an explicit notice stops the model.
    with suppress(TimeoutError):
        async with asyncio.timeout(PREFLIGHT_TIMEOUT_SECONDS):
            notice = await worker.provider.fetch_retirement_notice()
        if notice:
            queue.close(worker.sanitize_text(notice))
    # Even a batch model's initial requests are direct, so that they can be checked immediately.
    while queue.count_missing_initial_responses() and queue.has_jobs():
        await worker.send_direct_requests(queue.count_missing_initial_responses())
    send_jobs: Callable[[], Awaitable[None]] = worker.send_direct_requests
    if submitter and worker.model.batch:
        send_jobs = submitter.submit_batches
    await send_jobs()
    while (submitter and await submitter.wait_for_batch()) or (
        queue.requeued_jobs and not queue.stop_reason
    ):
        await send_jobs()
