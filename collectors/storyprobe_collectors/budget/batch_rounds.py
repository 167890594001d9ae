"""An open batch reserves its maximum cost, so a low budget requires several submission rounds."""

import math
from statistics import fmean
from typing import NamedTuple

from storyprobe_collectors.budget import prices as pricing
from storyprobe_collectors.budget.cost_estimate import CostEstimate
from storyprobe_collectors.storage.backlog import INITIAL_RESPONSE_COUNT, Backlog

# A safety factor for the sampling error of the mean prompt cost.
SAMPLING_MARGIN = 1.01


class RoundsEstimate(NamedTuple):
    max_round_count: int
    message: str


def estimate_batch_rounds(
    backlog: Backlog, prices: pricing.PriceList, estimates: list[CostEstimate], spent_usd: float
) -> RoundsEstimate | None:
    """Return None if no batch is subject to a budget."""
    budget_usd = backlog.plan.study.budget_usd
    paid_models = backlog.list_paid_models()
    batch_estimates = [e for e in estimates if e.model.batch and e.usd and e.model in paid_models]
    if budget_usd is None or not batch_estimates:
        return None
    unsent_counts = {e.model.name: backlog.count_unsent(e.model.name) for e in batch_estimates}
    request_count = sum(unsent_counts.values())
    # The total reservations for prompts, for outputs, and for one output token per request.
    input_usd = output_usd = usd_per_token = 0.0
    for arm, units in backlog.units.items():
        if units and arm.model.name in unsent_counts:
            price = prices.by_model[arm.model.name]
            usages = [pricing.compute_max_usage(r, 0) for r in backlog.sample_requests(arm)]
            prompt_usd = fmean(pricing.compute_max_cost(price, usage, True) for usage in usages)
            token_usd = len(units) * price.output / 1e6 * pricing.BATCH_DISCOUNT
            input_usd += len(units) * prompt_usd * SAMPLING_MARGIN
            output_usd += token_usd * (arm.model.output_limit or 0)
            usd_per_token += token_usd

    def interpolate_costs(fraction: float) -> tuple[float, float]:
        """Return the non-batch cost and the cost per item, at `fraction` of the cost range."""
        usd = {e.model.name: e.usd.interpolate(fraction) for e in estimates if e.usd}
        item_usd = {e.model.name: usd[e.model.name] / e.request_count.high for e in batch_estimates}
        direct_usd = spent_usd + sum(
            usd.get(e.model.name, 0) for e in estimates if not e.model.batch
        )
        # The initial requests are sent directly, at twice the price.
        direct_usd += sum(
            min(INITIAL_RESPONSE_COUNT, unsent_counts[m]) * item_usd[m] for m in unsent_counts
        )
        return direct_usd, sum(n * item_usd[m] for m, n in unsent_counts.items()) / request_count

    # The round count is not monotonic in the cost, so sample the whole cost range.
    reserved_usd = (input_usd + output_usd) / request_count
    round_counts = [
        _count_rounds(request_count, budget_usd - direct_usd, reserved_usd, item_usd)
        for direct_usd, item_usd in (interpolate_costs(step / 20) for step in range(21))
    ]
    min_rounds = max(min(round_counts), 1)
    max_rounds = max(round_counts)
    fixed_usd = interpolate_costs(1)[0] + input_usd
    if max_rounds <= 1 and budget_usd >= fixed_usd + output_usd:
        return RoundsEstimate(1, "The batches will be submitted in 1 round of up to a day.")
    count_text = f"{min_rounds:,}" + (f" to {max_rounds:,}" if min_rounds < max_rounds else "")
    sufficient_usd = pricing.format_usd(math.ceil(100 * (fixed_usd + output_usd)) / 100)
    message = (
        f"Expect {count_text} batch round{'s' * (max_rounds > 1)} of up to a day each, because"
        f" an open batch reserves its maximum cost. A budget_usd of {sufficient_usd} needs 1 round"
    )
    token_limit = math.floor((budget_usd - fixed_usd) / usd_per_token) if usd_per_token else 0
    min_tokens = max(e.output_tokens.low / e.request_count.high for e in batch_estimates)
    max_tokens = max(e.output_tokens.high / e.request_count.high for e in batch_estimates)
    # The limit is part of a request's id, so it cannot change once a model has responses.
    if token_limit >= min_tokens and backlog.started_models.isdisjoint(unsent_counts):
        message += (
            f", as does max_output_tokens = {token_limit} (a response is expected to be"
            f" {min_tokens:,.0f} to {max_tokens:,.0f} tokens, and a longer one is truncated)"
        )
    return RoundsEstimate(max_rounds, f"{message}.")


def _count_rounds(request_count: int, budget_usd: float, max_usd: float, mean_usd: float) -> int:
    """Count rounds within the budget. Each request reserves `max_usd` and costs `mean_usd`."""
    round_count = 0
    while request_count and budget_usd >= max_usd:
        sent_count = min(int(budget_usd / max_usd), request_count)
        request_count -= sent_count
        budget_usd -= sent_count * mean_usd
        round_count += 1
    return round_count
