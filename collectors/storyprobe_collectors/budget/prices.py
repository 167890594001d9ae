"""Token prices and cost arithmetic."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path

from storyprobe_collectors.config.model import ModelConfig, Price
from storyprobe_collectors.providers.usage import TokenUsage
from storyprobe_collectors.request import Request

BATCH_DISCOUNT = 0.5
# An upper bound on the tokens that a chat template and schema instructions add to a prompt.
PROMPT_OVERHEAD_TOKENS = 500
SNAPSHOT_SUFFIX_PATTERN = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8})$")
PRICE_EXAMPLE = "price = { input = 1.25, output = 10 }, in dollars per million tokens"


class PriceList:
    """Each model's price from the study file, falling back to the CSV of listed prices."""

    def __init__(self, models: Iterable[ModelConfig], csv_path: Path) -> None:
        with csv_path.open(encoding="utf-8", newline="") as file:
            rows = {(row["provider"], row["model"]): row for row in csv.DictReader(file)}
        # Free models are absent, as are paid models whose price is unknown.
        self.by_model: dict[str, Price] = {}
        # The date of each price that comes from the CSV.
        self.listing_dates: dict[str, str] = {}
        for model in models:
            model_id = model.model or ""
            alias = SNAPSHOT_SUFFIX_PATTERN.sub("", model_id)
            row = rows.get((model.provider, model_id)) or rows.get((model.provider, alias))
            if model.price:
                self.by_model[model.name] = model.price
            elif row:
                rates = {name: row.get(f"{name}_usd") or None for name in Price.model_fields}
                self.by_model[model.name] = Price.model_validate(rates)
                self.listing_dates[model.name] = row["as_of"]

    def is_price_unknown(self, model: ModelConfig) -> bool:
        return model.is_paid and model.name not in self.by_model

    def may_incur_cost(self, model: ModelConfig) -> bool:
        """Return True if `model` is paid or has a listed price: a loopback URL may be a proxy."""
        return model.is_paid or model.name in self.listing_dates


def compute_cost(price: Price, usage: TokenUsage, is_batch: bool) -> float:
    read_price = price.input if price.cached_input is None else price.cached_input
    write_price = price.input if price.cache_write is None else price.cache_write
    uncached_tokens = max(usage.input - usage.cache_read - usage.cache_write, 0)
    micro_usd = uncached_tokens * price.input + usage.cache_read * read_price
    micro_usd += usage.cache_write * write_price
    return (micro_usd + usage.output * price.output) / 1e6 * (BATCH_DISCOUNT if is_batch else 1)


def compute_max_usage(request: Request, max_output_tokens: int) -> TokenUsage:
    """Return an upper bound on the token usage of `request`, at one input token per byte."""
    text = request.arm.system_prompt + request.prompt + json.dumps(request.schema)
    return TokenUsage(len(text.encode()) + PROMPT_OVERHEAD_TOKENS, max_output_tokens)


def compute_max_cost(price: Price, usage: TokenUsage, is_batch: bool) -> float:
    """Return the higher of the costs of `usage` with and without cache writes."""
    cached_usage = usage._replace(cache_write=usage.input)
    return max(compute_cost(price, usage, is_batch), compute_cost(price, cached_usage, is_batch))


def format_usd(amount_usd: float) -> str:
    return f"${amount_usd:,.2f}" if amount_usd >= 0.1 or not amount_usd else f"${amount_usd:.4f}"
