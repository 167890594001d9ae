import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from storyprobe_collectors.execution.retry import LONG_STREAK_LENGTH, FailureStreak

THROTTLING_FAILURES = ("rate_limited", "overloaded")


class AdaptiveConcurrencyLimiter:
    """Decreases `limit` by 30% when the provider throttles, and increases it on each success."""

    def __init__(self, max_concurrency: int, streak: FailureStreak) -> None:
        self.limit = float(max_concurrency)
        self.in_flight_count = 0
        self._max_concurrency = max_concurrency
        self._streak = streak
        self._queue_lock = asyncio.Lock()
        self._released_event = asyncio.Event()
        self._paused_until = self._last_decrease_time = 0.0

    @asynccontextmanager
    async def acquire_slot(self) -> AsyncIterator[None]:
        async with self._queue_lock:
            while True:
                pause_seconds = self._paused_until - time.monotonic()
                # During a long failure streak, one attempt at a time probes for recovery.
                slot_count = 1 if self._streak.length >= LONG_STREAK_LENGTH else int(self.limit)
                if pause_seconds > 0:
                    await asyncio.sleep(pause_seconds)
                elif self.in_flight_count >= slot_count:
                    self._released_event.clear()
                    await self._released_event.wait()
                else:
                    break
            self.in_flight_count += 1
        try:
            yield
        finally:
            self.in_flight_count -= 1
            self._released_event.set()

    def record_success(self) -> None:
        self._streak.record_success()
        self.limit = min(self.limit + 0.1, self._max_concurrency)

    def record_failure(self, failure: str, sent_at: float, retry_after_seconds: float) -> None:
        now = time.monotonic()
        self._streak.record_failure(failure)
        pause_seconds = max(retry_after_seconds, self._streak.compute_pause_seconds())
        self._paused_until = max(self._paused_until, now + pause_seconds)
        # The last decrease already accounts for the attempts that were sent before it.
        if failure in THROTTLING_FAILURES and sent_at >= self._last_decrease_time:
            self.limit = max(self.limit * 0.7, 1)
            self._last_decrease_time = now
