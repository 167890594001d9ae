"""Estimates the cost of a study's pending requests, without sending any."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from storyprobe_collectors.budget.prices import (
    PriceList,
    compute_cost,
    compute_max_cost,
    format_usd,
)
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.providers.usage import TokenUsage
from storyprobe_collectors.request import Arm, Plan
from storyprobe_collectors.storage.backlog import Backlog
from storyprobe_collectors.storage.sql import fetch_rows

# The minimum response count at which an estimate uses observed token counts.
MIN_OBSERVED_RESPONSES = 5
# Assumed reasoning tokens per response, by effort. With no effort set, reasoning is optional.
REASONING_TOKENS = {None: (0, 4_000), "none": (0, 0), "minimal": (0, 500)}
REASONING_TOKENS |= {"low": (100, 2_000), "medium": (300, 6_000)}
HIGH_REASONING_TOKENS = 500, 16_000
OBSERVED_USAGE_QUERY = """select attempts.arm_id, count(*),
    sum(billed_input_tokens) / sum(prompt_chars), avg(billed_output_tokens),
    coalesce(stddev_samp(billed_output_tokens), 0)
from raw_arm_attempts as attempts inner join raw.requests using (request_id)
where study = $study and failure is null and billed_input_tokens > 0 group by all"""


@dataclass(frozen=True)
class Range:
    low: float = 0
    high: float = 0

    def __add__(self, other: Range) -> Range:
        return Range(self.low + other.low, self.high + other.high)

    def __mul__(self, other: Range) -> Range:
        return Range(self.low * other.low, self.high * other.high)

    def interpolate(self, fraction: float) -> float:
        return self.low + fraction * (self.high - self.low)


class ObservedUsage(NamedTuple):
    response_count: int
    tokens_per_char: float
    output_mean: float
    output_stddev: float


class CostEstimate(NamedTuple):
    model: ModelConfig
    request_count: Range
    input_tokens: Range
    output_tokens: Range
    # None if the model's price is unknown.
    usd: Range | None
    observed_count: int


def estimate_costs(
    db: DuckDBPyConnection | None, backlog: Backlog, prices: PriceList
) -> list[CostEstimate]:
    rows = fetch_rows(db, OBSERVED_USAGE_QUERY, study=backlog.plan.study.name) if db else []
    usage_by_arm_id = {arm_id: ObservedUsage(*values) for arm_id, *values in rows}
    return [_estimate_model_cost(m, backlog, prices, usage_by_arm_id) for m in backlog.plan.models]


def sum_costs(estimates: list[CostEstimate]) -> Range:
    return sum((estimate.usd for estimate in estimates if estimate.usd), Range())


def format_cost_range(estimates: list[CostEstimate]) -> str:
    cost = sum_costs(estimates)
    text = f"{format_usd(cost.low)} to {format_usd(cost.high)}" if cost.high else format_usd(0)
    if all(estimate.usd for estimate in estimates):
        return text
    return f"{text}, plus an unknown amount" if cost.high else "unknown"


def _estimate_model_cost(
    model: ModelConfig, backlog: Backlog, prices: PriceList, usages: dict[str, ObservedUsage]
) -> CostEstimate:
    arms = [arm for arm in backlog.plan.arms if arm.model is model]
    usage_by_arm = {arm: usages[arm.id] for arm in arms if arm.id in usages}
    observed_count = sum(u.response_count for u in usage_by_arm.values())
    tokens_per_char = Range(1 / 5, 1 / 3)
    if observed_count >= MIN_OBSERVED_RESPONSES:
        weighted_sum = sum(u.response_count * u.tokens_per_char for u in usage_by_arm.values())
        mean_rate = weighted_sum / observed_count
        tokens_per_char = Range(0.95 * mean_rate, 1.05 * mean_rate)
    request_count = input_tokens = output_tokens = Range()
    for arm in arms:
        ready_count = len(backlog.units[arm])
        prompt_lengths = [len(request.prompt) for request in backlog.sample_requests(arm)]
        ready_chars = ready_count * (len(arm.system_prompt) + fmean(prompt_lengths or [0]))
        min_count, max_count, prompt_chars = backlog.plan.estimate_dependent_requests(arm)
        count_range = Range(ready_count + min_count, ready_count + max_count)
        input_chars = Range(
            ready_chars + min_count * prompt_chars, ready_chars + max_count * prompt_chars
        )
        request_count += count_range
        input_tokens += input_chars * tokens_per_char
        output_tokens += count_range * _estimate_output_tokens(backlog.plan, arm, usage_by_arm)
    usd = None if prices.is_price_unknown(model) and request_count.high else Range()
    price = prices.by_model.get(model.name)
    if price:
        min_usage = TokenUsage(round(input_tokens.low), round(output_tokens.low))
        max_usage = TokenUsage(round(input_tokens.high), round(output_tokens.high))
        min_usd = compute_cost(price, min_usage, model.batch)
        usd = Range(min_usd, compute_max_cost(price, max_usage, model.batch))
    return CostEstimate(model, request_count, input_tokens, output_tokens, usd, observed_count)


def _estimate_output_tokens(plan: Plan, arm: Arm, usages: dict[Arm, ObservedUsage]) -> Range:
    """Estimate from the arm's usage, falling back to the model's usage, then to `plan`."""
    model = arm.model
    token_range = Range(*plan.estimate_output_tokens(arm))
    if arm in usages and usages[arm].response_count >= MIN_OBSERVED_RESPONSES:
        response_count, _, mean, stddev = usages[arm]
        margin_tokens = max(3 * stddev / response_count**0.5, 0.05 * mean)
        token_range = Range(max(mean - margin_tokens, 0), mean + margin_tokens)
    elif sum(usage.response_count for usage in usages.values()) >= MIN_OBSERVED_RESPONSES:
        observed_tokens = sum(usage.response_count * usage.output_mean for usage in usages.values())
        planned_tokens = sum(
            usage.response_count * sum(plan.estimate_output_tokens(other_arm))
            for other_arm, usage in usages.items()
        )
        mean = (token_range.low + token_range.high) * observed_tokens / max(planned_tokens, 1)
        token_range = Range(mean / 1.5, mean * 1.5)
    elif model.thinking_budget is not None and model.thinking_budget >= 0:
        token_range += Range(0, model.thinking_budget)
    elif not model.is_in_process:
        token_range += Range(*REASONING_TOKENS.get(model.reasoning_effort, HIGH_REASONING_TOKENS))
    token_limit = model.output_limit or token_range.high
    return Range(min(token_range.low, token_limit), min(token_range.high, token_limit))
