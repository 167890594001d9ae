"""No money is spent without either an enforceable budget or the user's confirmation."""

from collections.abc import Iterator
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from storyprobe_collectors.budget.batch_rounds import estimate_batch_rounds
from storyprobe_collectors.budget.cost_estimate import estimate_costs, format_cost_range
from storyprobe_collectors.budget.prices import PRICE_EXAMPLE, PriceList
from storyprobe_collectors.budget.spending import Spending
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.providers.endpoint import find_missing_key_variable
from storyprobe_collectors.storage.backlog import Backlog

MAX_ROUNDS_WITHOUT_CONFIRMATION = 3


class SpendingNotice(NamedTuple):
    text: str
    needs_confirmation: bool = True


def list_spending_notices(
    db: DuckDBPyConnection, backlog: Backlog, prices: PriceList, spending: dict[str, Spending]
) -> Iterator[SpendingNotice]:
    """Yield the notices to display before `backlog` is sent."""
    plan = backlog.plan
    for name in sorted({b.model for b in backlog.batches} - {m.name for m in plan.models}):
        yield SpendingNotice(
            f"{name} has an open, billed batch, but is no longer in the study. Restore the model to"
            " fetch the batch's responses. A renamed model's requests would be billed again."
        )
    models = [model for model in backlog.list_paid_models() if not find_missing_key_variable(model)]
    if not models:
        return
    # Dependent requests are included, because the backlog's responses will trigger them.
    dependent_models = [a.model for a in plan.arms if plan.estimate_dependent_requests(a).max_count]
    estimates = [
        estimate
        for estimate in estimate_costs(db, backlog, prices)
        if estimate.model in models
        or (estimate.model in dependent_models and estimate.model.is_paid)
    ]
    if plan.study.budget_usd is None:
        cost_range = format_cost_range(estimates)
        yield SpendingNotice(f"This study has no budget_usd. The estimated cost is {cost_range}.")
        return
    unknown_names = [e.model.name for e in estimates if prices.is_price_unknown(e.model)]
    if unknown_names:
        raise UserError(
            f"The price of {', '.join(unknown_names)} is unknown, so budget_usd cannot be enforced."
            f" Add to the model's [[models]] table: {PRICE_EXAMPLE}."
        )
    unpriced_models = ", ".join(name for name in spending if spending[name].unpriced_count)
    if unpriced_models:
        yield SpendingNotice(
            f"The budget omits earlier requests to {unpriced_models}: no price is known."
        )
    estimates = [estimate for estimate in estimates if estimate.model in models]
    spent_usd = sum(model_spending.total for model_spending in spending.values())
    rounds_estimate = estimate_batch_rounds(backlog, prices, estimates, spent_usd)
    if rounds_estimate:
        needs_confirmation = rounds_estimate.max_round_count > MAX_ROUNDS_WITHOUT_CONFIRMATION
        yield SpendingNotice(rounds_estimate.message, needs_confirmation)
