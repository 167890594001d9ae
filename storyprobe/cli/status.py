"""`status` and `bill`."""

import json
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import click
from duckdb import DuckDBPyConnection

from storyprobe.paths import get_warehouse_path, require_warehouse
from storyprobe.pipeline.freshness import are_marts_current
from storyprobe.pipeline.studies import check_study_exists, resolve_study_name
from storyprobe_analysis.text import format_table
from storyprobe_collectors.budget.prices import format_usd
from storyprobe_collectors.budget.spending import (
    Spending,
    build_bill,
    get_latest_bill,
    read_spending,
)
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document
from storyprobe_collectors.storage import plans, warehouse
from storyprobe_collectors.storage.journal import open_journal
from storyprobe_collectors.storage.open_batches import list_open_batches
from storyprobe_collectors.storage.sql import fetch_rows

COLUMNS = ["model", "planned", "completed", "attempts", "spent", "failed attempts"]
STUDY_QUERY = """select is_synthetic, (definition ->> 'budget_usd')::double,
    (select count(distinct document_id) > 1 from raw.plans where study = $study)
from raw_current_plans where study = $study"""
EXACT_COUNTS_QUERY = """select arm_id, count(*) as current_count from calls
where study = $study and is_planned and answers > 0 group by arm_id"""


class ModelProgress(NamedTuple):
    model: str
    planned_count: int
    completed_count: int
    attempt_count: int
    # Stored responses that are no longer in the plan.
    unplanned_count: int
    failure_summary: str


@click.command("status")
@click.argument("study", required=False)
def show_status(study: str | None) -> None:
    """Show progress, failures and spending for STUDY (a name or a file), or for every study."""
    study = study and resolve_study_name(study)
    path = get_warehouse_path()
    reports = []
    if warehouse.has_warehouse(path):
        with warehouse.open_read_only(path) as db:
            names = plans.list_studies(db)
            if study and names:
                check_study_exists(db, study)
            reports = ["\n".join(_describe_study(db, n)) for n in names if study in (None, n)]
    click.echo("\n\n".join(reports) or "Nothing collected yet. Start with `storyprobe run STUDY`.")


def _describe_study(db: DuckDBPyConnection, study: str) -> Iterator[str]:
    [(is_synthetic, budget_usd, has_changed_data)] = fetch_rows(db, STUDY_QUERY, study=study)
    # After the data changes, only current marts identify the stored responses in the plan.
    is_upper_bound = has_changed_data and not are_marts_current(db)
    counts_query = "select arm_id, units as current_count from planned"
    if has_changed_data and not is_upper_bound:
        counts_query = EXACT_COUNTS_QUERY
    sql = Path(__file__).with_name("progress.sql").read_text()
    sql = sql.replace("/* current counts */", counts_query)
    models = [ModelProgress(*row) for row in fetch_rows(db, sql, study=study)]
    spending = read_spending(db, study, {})
    # Imported responses have no planned requests.
    completed_count = sum(min(model.completed_count, model.planned_count) for model in models)
    planned_count = sum(model.planned_count for model in models)
    study_label = f"{study} (SIMULATED)" if is_synthetic else study
    qualifier = "at most " if is_upper_bound else ""
    yield f"Study {study_label}: {qualifier}{completed_count:,} of {planned_count:,} completed\n"
    yield format_table(COLUMNS, [_format_row(model, spending[model.model]) for model in models])
    budget_text = "" if budget_usd is None else f" of a budget of {format_usd(budget_usd)}"
    yield f"\nSpent: {_format_spending(spending.values())}{budget_text}."
    if bill := get_latest_bill(db, study):
        yield f"The total is the recorded bill of {format_usd(bill.usd)}, plus any later attempts."
    if presumed_usd := sum(model.presumed for model in spending.values()):
        yield f"The total includes {format_usd(presumed_usd)} for attempts with no reported cost."
    if reserved_usd := sum(model.reserved for model in spending.values()):
        yield f"Open batches reserve another {format_usd(reserved_usd)}."
    if unplanned_count := sum(model.unplanned_count for model in models):
        yield f"Another {unplanned_count:,} responses are stored but no longer in the plan."
    if is_upper_bound:
        yield "The input data has changed. After `storyprobe build`, the count is exact."
    for batch in list_open_batches(db, study):
        yield (
            f"Open batch {batch.id} ({batch.provider_id or 'submission unconfirmed'}):"
            f" {len(batch.intents):,} requests to {batch.model}. Collect again to fetch results."
        )


def _format_row(progress: ModelProgress, spending: Spending) -> list[str]:
    counts = (progress.planned_count, progress.completed_count, progress.attempt_count)
    cells = (f"{count:,}" for count in counts)
    return [progress.model, *cells, _format_spending([spending]), progress.failure_summary]


def _format_spending(spendings: Collection[Spending]) -> str:
    total_usd = sum(spending.billed + spending.presumed for spending in spendings)
    if any(spending.unpriced_count for spending in spendings):
        return f"{format_usd(total_usd)} plus an unknown amount" if total_usd else "unknown"
    return format_usd(total_usd)


@click.command("bill")
@click.argument("study")
@click.argument("usd", type=click.FloatRange(min=0))
@click.option("--yes", "-y", is_flag=True, help="Accept less than the cost of the reported tokens.")
def record_bill(study: str, usd: float, yes: bool) -> None:
    """Record that STUDY (a name or a file) has actually cost USD so far, over all its models.

    The budget counts USD instead of the computed spending, plus the cost of later attempts.
    """
    if not math.isfinite(usd):
        raise UserError(f"USD must be a finite number of dollars, such as 12.40, not {usd}.")
    name = resolve_study_name(study)
    path = require_warehouse()
    with open_journal(path, name) as journal:
        with warehouse.open_read_only(path) as db:
            check_study_exists(db, name)
            spent_usd = sum(m.billed + m.presumed for m in read_spending(db, name, {}).values())
            bill = build_bill(db, name, usd)
        # Providers round bills to cents.
        if usd < bill.reported_usd - 0.01 and not yes:
            question = (
                f"The tokens that providers reported cost {format_usd(bill.reported_usd)}, and"
                " their usage pages can lag by hours. Record the lower amount?"
            )
            click.confirm(question, abort=True, err=True)
        plans.store_documents_and_arms(journal, [Document("bill", json.dumps(bill._asdict()))])
    with warehouse.open_read_only(path):  # Loads the journal.
        click.echo(f"The budget of {name} counts {format_usd(usd)}, not {format_usd(spent_usd)}.")
