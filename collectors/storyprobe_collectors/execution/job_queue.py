"""One model's queue of unsent requests, and its stop conditions."""

import asyncio
from collections import deque
from collections.abc import Callable

from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.execution.context import CollectionContext
from storyprobe_collectors.execution.task_set import TaskSet
from storyprobe_collectors.storage.backlog import (
    INITIAL_RESPONSE_COUNT,
    MAX_RECENT_REQUESTS,
    Backlog,
    Job,
)

BUDGET_REACHED = "budget_usd is reached."
INTERRUPTED = "interrupted."
# The sample size of each validity check after the first, large enough to avoid false positives.
CHECKED_RESPONSE_COUNT = 32
MAX_CHECK_INTERVAL = 2_000


class JobQueue:
    def __init__(
        self,
        context: CollectionContext,
        model: ModelConfig,
        backlog: Backlog,
        recent_ids: list[str],
        task_group: asyncio.TaskGroup,
    ) -> None:
        # Jobs that were popped but must be sent again. They have priority over the backlog.
        self.requeued_jobs = deque[Job]()
        self.stop_reason = backlog.blocked_models.get(model.name)
        self.send_tasks = TaskSet(task_group)
        # A submitted batch is billed, so only an interrupt cancels the polling tasks.
        self.poll_tasks = TaskSet(task_group)
        self.response_count = 0
        self._model = model
        self._jobs = backlog.iterate_jobs(model.name)
        self._recent_ids = deque(recent_ids, maxlen=MAX_RECENT_REQUESTS)
        total_count = len(recent_ids) + backlog.count_pending(model.name)
        needs_check = model.is_paid and total_count > INITIAL_RESPONSE_COUNT
        self._validity_check = context.validity_check if needs_check else None
        self._check_lock = asyncio.Lock()
        self._next_check_threshold = 0
        self._check_failure: str | None = None

    def pop_job(self) -> Job | None:
        if self.stop_reason:
            return None
        return self.requeued_jobs.popleft() if self.requeued_jobs else next(self._jobs, None)

    def has_jobs(self) -> bool:
        job = self.pop_job()
        if job:
            self.requeued_jobs.appendleft(job)
        return job is not None

    def record_response(self, request_id: str) -> None:
        self.response_count += 1
        self._recent_ids.append(request_id)

    def count_missing_initial_responses(self) -> int:
        """Return the number of responses that the first validity check still needs."""
        return max(INITIAL_RESPONSE_COUNT - len(self._recent_ids), 0) if self._validity_check else 0

    async def check_validity(self, sanitize: Callable[[str], str]) -> bool:
        """Run a validity check if one is due, at increasing intervals. Abort on failure."""
        if not self._validity_check or self.count_missing_initial_responses():
            return True
        async with self._check_lock:
            response_count = self.response_count
            if not self._check_failure and response_count >= self._next_check_threshold:
                latest_ids = list(dict.fromkeys(reversed(self._recent_ids)))
                self._check_failure = await self._validity_check.find_stop_reason(
                    self._model.name,
                    latest_ids[:CHECKED_RESPONSE_COUNT],
                    sanitize,
                    is_first_check=not self._next_check_threshold,
                )
                interval = min(max(response_count, CHECKED_RESPONSE_COUNT), MAX_CHECK_INTERVAL)
                self._next_check_threshold = response_count + interval
        if self._check_failure:
            self.abort(self._check_failure)
        return not self._check_failure

    def close(self, reason: str) -> None:
        """Stop dispatching jobs, and keep the first `reason`. Open batches are still polled."""
        self.stop_reason = self.stop_reason or reason

    def abort(self, reason: str) -> None:
        """Close the queue and cancel waiting tasks. An attempt in flight still completes."""
        self.close(reason)
        self.send_tasks.cancel()
