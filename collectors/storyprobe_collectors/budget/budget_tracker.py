"""Enforces `budget_usd` across concurrent requests."""

import asyncio
import math


class BudgetTracker:
    """Each attempt first reserves its maximum cost, so spending never exceeds the budget."""

    def __init__(self, budget_usd: float | None, spent_usd: float) -> None:
        self._budget_usd = math.inf if budget_usd is None else budget_usd
        self._committed_usd = spent_usd
        self._reservation_count = 0
        self._queue_lock = asyncio.Lock()
        self._settled_event = asyncio.Event()

    def resume_reservation(self, amount_usd: float) -> None:
        """Register an earlier collection's reservation, which `spent_usd` already includes."""
        self._reservation_count += bool(amount_usd)

    def can_reserve(self, amount_usd: float) -> bool:
        """Return False if `reserve` is certain to fail."""
        return bool(self._reservation_count) or self._committed_usd + amount_usd <= self._budget_usd

    def try_reserve(self, amount_usd: float) -> bool:
        if amount_usd and self._committed_usd + amount_usd > self._budget_usd:
            return False
        self._committed_usd += amount_usd
        self._reservation_count += bool(amount_usd)
        return True

    async def reserve(self, amount_usd: float) -> bool:
        """Reserve `amount_usd`, waiting for outstanding reservations. Return False on failure."""
        if not amount_usd:
            return True
        async with self._queue_lock:
            while not self.try_reserve(amount_usd):
                if not self._reservation_count:
                    return False
                self._settled_event.clear()
                await self._settled_event.wait()
            return True

    def settle_reservation(self, reserved_usd: float, charged_usd: float) -> None:
        self._committed_usd += charged_usd - reserved_usd
        self._reservation_count -= bool(reserved_usd)
        self._settled_event.set()
