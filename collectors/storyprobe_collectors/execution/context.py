"""The state shared by a collection's workers, and the interfaces that the caller implements."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from storyprobe_collectors.budget.budget_tracker import BudgetTracker
from storyprobe_collectors.budget.collection_marker import CollectionMarker
from storyprobe_collectors.budget.prices import PriceList
from storyprobe_collectors.request import Plan
from storyprobe_collectors.storage.journal import Journal


class Console(Protocol):
    def notify(self, message: str) -> None: ...

    def confirm(self, question: str) -> None:
        """Raise UserError unless the user confirms `question`."""


class ValidityCheck(Protocol):
    async def find_stop_reason(
        self,
        model: str,
        request_ids: list[str],
        sanitize: Callable[[str], str],
        is_first_check: bool,
    ) -> str | None:
        """Parse the responses to `request_ids`, and return a message if `model` must be stopped.

        Any text from the server must pass through `sanitize`, which redacts the API key.
        """


@dataclass
class CollectionResult:
    response_count: int = 0
    # Requests that still have no response, whether or not they were attempted.
    pending_count: int = 0
    # Failed attempts by failure code, including those that were retried successfully.
    failure_counts: Counter[str] = field(default_factory=Counter)
    stop_reasons: dict[str, str] = field(default_factory=dict)
    is_budget_reached: bool = False
    is_interrupted: bool = False
    # The amount charged to the budget for the study's attempts with no reported usage.
    presumed_usd: float = 0


@dataclass(frozen=True)
class CollectionContext:
    plan: Plan
    prices: PriceList
    journal: Journal
    budget: BudgetTracker
    marker: CollectionMarker
    console: Console
    validity_check: ValidityCheck | None
    result: CollectionResult
    advance_progress: Callable[[], object]
