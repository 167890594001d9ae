"""Backoff delays, and the rules for when to stop retrying."""

import random
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.classification import REJECTED

INITIAL_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 60.0
# The retry timeout for a loopback server, or a server that has never responded.
INITIAL_RETRY_TIMEOUT_SECONDS = 20.0
# The retry timeout for a remote server that has responded. It spans outages and system suspend.
MAX_RETRY_TIMEOUT_SECONDS = 900.0
LONG_STREAK_LENGTH = 10
MAX_ATTEMPTS_PER_REQUEST = 10
# These failures are not billed and do not depend on the request, so its attempt limit omits them.
UNCOUNTED_FAILURES = ("rate_limited", "unreachable")
# Limits on attempts that are billed but return no content: per request, and consecutive per model.
MAX_BILLED_FAILURES_PER_REQUEST = 3
MAX_CONSECUTIVE_BILLED_FAILURES = 8


@dataclass
class FailureStreak:
    """A model's consecutive failed attempts."""

    is_loopback: bool
    has_succeeded: bool = False
    length: int = 0
    billed_count: int = 0
    _last_failure: str = ""
    _started_at: float = 0

    def record_success(self) -> None:
        self.has_succeeded = True
        self.length = self.billed_count = 0

    def record_failure(self, failure: str) -> None:
        if not self.length:
            self._started_at = time.monotonic()
        self.length += 1
        self._last_failure = failure

    def compute_pause_seconds(self) -> float:
        if self.length < LONG_STREAK_LENGTH or self._last_failure == REJECTED:
            return 0
        return min(time.monotonic() - self._started_at, MAX_BACKOFF_SECONDS) / 4

    def is_retry_limit_exceeded(self, in_flight_count: int = 1) -> bool:
        """Errors arrive before successes, so a long streak is ignored if `in_flight_count` > 1."""
        elapsed_seconds = time.monotonic() - self._started_at
        if self.billed_count >= MAX_CONSECUTIVE_BILLED_FAILURES:
            return True
        if self._last_failure == "unreachable" and not self.has_succeeded:
            return self.length >= 3 and elapsed_seconds >= INITIAL_BACKOFF_SECONDS
        if self.length < LONG_STREAK_LENGTH or in_flight_count > 1:
            return False
        if self._last_failure == "rate_limited" or (self.has_succeeded and not self.is_loopback):
            return self._last_failure == REJECTED or elapsed_seconds >= MAX_RETRY_TIMEOUT_SECONDS
        return self._last_failure == REJECTED or elapsed_seconds >= INITIAL_RETRY_TIMEOUT_SECONDS


def compute_backoff_seconds(failure_count: int) -> float:
    delay_seconds = INITIAL_BACKOFF_SECONDS * 2.0 ** min(failure_count - 1, 20)
    return min(delay_seconds, MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)


def parse_retry_after(response: Response) -> float:
    """Return the retry delay in seconds from a Retry-After header or Gemini's `retryDelay`."""
    header = response.headers.get("retry-after", "")
    for text, pattern, seconds_per_unit in (
        (response.headers.get("retry-after-ms", ""), r"^(\d+\.?\d*)$", 0.001),
        (header, r"^(\d+\.?\d*)$", 1),
        (response.body, r'"retryDelay":\s*"(\d+\.?\d*)s"', 1),
    ):
        match = re.search(pattern, text)
        if match:
            return float(match[1]) * seconds_per_unit
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    return 0
