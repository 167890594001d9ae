"""A study's cumulative spending, read from `raw` so that no dbt build is required."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from storyprobe_collectors.budget.prices import compute_cost
from storyprobe_collectors.config.model import Price
from storyprobe_collectors.providers.usage import TokenUsage
from storyprobe_collectors.storage.sql import fetch_column, fetch_rows

# No model has this name. Its entry holds the difference between a bill and the reported costs.
BILL_ADJUSTMENT_KEY = ""
COSTS_QUERY = """select model, cost_kind, is_batch, has_price, sum(usd), sum(input_tokens),
    sum(output_tokens), count(*) filter (is_billable), coalesce(max(billed_output_tokens), 0)
from raw_attempt_costs anti join (
    select unnest(covers) as attempt_id from raw_latest_bills where study = $study
) using (attempt_id)
where study = $study group by all"""


@dataclass
class Spending:
    # Amounts are in USD. The first three field names are the values of `cost_kind`.
    billed: float = 0
    # The maximum cost of attempts with no reported usage: timeouts, resets, a killed process.
    presumed: float = 0
    # The maximum cost of open batches.
    reserved: float = 0
    unpriced_count: int = 0
    max_output_tokens: int = 0

    @property
    def total(self) -> float:
        return self.billed + self.presumed + self.reserved


class Bill(NamedTuple):
    """The providers' total charge for a study, as entered by the user. Stored as a document."""

    study: str
    # A sequence number. Only the bill with the highest number applies.
    number: int
    usd: float
    # The cost of the attempts with reported usage, and the ids of the other attempts.
    reported_usd: float
    covers: list[str]


def read_spending(
    db: DuckDBPyConnection, study: str, prices: dict[str, Price]
) -> dict[str, Spending]:
    """Return spending by model, including removed models. Prices default to the latest stored."""
    prices = _read_stored_prices(db, study) | prices
    spending_by_model: dict[str, Spending] = defaultdict(Spending)
    for row in fetch_rows(db, COSTS_QUERY, study=study):
        model, cost_kind, is_batch, has_price, usd, *token_counts, billable_count, max_tokens = row
        spending = spending_by_model[model]
        spending.max_output_tokens = max(spending.max_output_tokens, max_tokens)
        if not has_price and model in prices:
            usd = compute_cost(prices[model], TokenUsage(*token_counts), is_batch)
        elif not has_price:
            spending.unpriced_count += billable_count
        setattr(spending, cost_kind, getattr(spending, cost_kind) + usd)
    bill = get_latest_bill(db, study)
    if bill:
        spending_by_model[BILL_ADJUSTMENT_KEY].billed = bill.usd - bill.reported_usd
    return spending_by_model


def get_latest_bill(db: DuckDBPyConnection, study: str) -> Bill | None:
    rows = fetch_rows(db, "from raw_latest_bills where study = $study", study=study)
    return Bill(*rows[0]) if rows else None


def build_bill(db: DuckDBPyConnection, study: str, usd: float) -> Bill:
    """Return a bill for `usd` that covers all stored attempts except open batches, by id."""
    sql = """select coalesce(sum(usd) filter (cost_kind = 'billed'), 0), list(attempt_id)
            filter (if(has_price, cost_kind = 'presumed', is_billable or input_tokens > 0))
        from raw_attempt_costs where study = $study and cost_kind != 'reserved'"""
    [(reported_usd, attempt_ids)] = fetch_rows(db, sql, study=study)
    previous_bill = get_latest_bill(db, study)
    bill_number = previous_bill.number + 1 if previous_bill else 1
    return Bill(study, bill_number, usd, reported_usd, sorted(attempt_ids or []))


def _read_stored_prices(db: DuckDBPyConnection, study: str) -> dict[str, Price]:
    sql = "select definition -> 'models' from raw.plans where study = $study order by planned_at"
    models = [model for text in fetch_column(db, sql, study=study) for model in json.loads(text)]
    return {model["name"]: Price(**model["price"]) for model in models if model.get("price")}
