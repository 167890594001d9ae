"""Collects a plan, resends invalid responses if `reask` is set, and summarizes the result."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click
from tqdm import tqdm

from storyprobe.paths import SEED_DIRECTORY
from storyprobe.pipeline.build import open_current_marts
from storyprobe.pipeline.freshness import record_study_file
from storyprobe.pipeline.validity_monitor import ValidityMonitor
from storyprobe.tasks.base import TaskPlan
from storyprobe_collectors.budget.prices import PriceList, format_usd
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.execution.collector import Collector
from storyprobe_collectors.execution.context import CollectionResult
from storyprobe_collectors.storage.sql import fetch_rows


@dataclass(frozen=True)
class CollectOptions:
    """The command-line options of `collect` and `run`."""

    assumes_yes: bool = False
    reask: int = 0  # The maximum number of resends per request.
    ignores_marker: bool = False
    skips_validity_check: bool = False


@dataclass(frozen=True)
class TerminalConsole:
    assumes_yes: bool

    def notify(self, message: str) -> None:
        with suppress(OSError):  # A closed terminal or pipe must not stop a collection.
            tqdm.write(message, file=sys.stderr)

    def confirm(self, question: str) -> None:
        if self.assumes_yes:
            return self.notify(question)
        try:
            click.confirm(f"{question} Continue?", abort=True, err=True)
        except click.Abort:
            raise UserError(
                "Spending was not confirmed. Nothing was sent. Change `budget_usd`, or pass --yes."
            ) from None


def collect_plan(plan: TaskPlan, path: Path, options: CollectOptions) -> CollectionResult:
    console = TerminalConsole(options.assumes_yes)
    prices = PriceList(plan.models, SEED_DIRECTORY / "prices.csv")

    def collect_once(resend_counts: dict[str, int]) -> CollectionResult:
        monitor = None if options.skips_validity_check else ValidityMonitor(path, console)
        collector = Collector(plan, path, prices, console, monitor, options.ignores_marker)
        return collector.collect(resend_counts)

    result = collect_once({})
    record_study_file(plan, path)
    for _ in range(options.reask):
        is_stopped = result.is_interrupted or result.is_budget_reached
        resend_counts = {} if is_stopped else find_invalid_requests(plan, path, options.reask)
        if not resend_counts:
            break
        console.notify(f"Resending {len(resend_counts):,} requests with invalid responses.")
        previous_result = result
        result = collect_once(resend_counts)
        # Each round also sends all pending requests, so only these two fields are cumulative.
        result.response_count += previous_result.response_count
        result.failure_counts += previous_result.failure_counts
        if result.response_count == previous_result.response_count:
            break
    click.echo(_format_result(result, plan.study.name))
    return result


def find_invalid_requests(
    plan: TaskPlan, warehouse_path: Path, max_responses: int
) -> dict[str, int]:
    """Return the response count of each request that may be resent."""
    sql = """select request_id, answers, step, status from calls
        where arm_id in $arm_ids and status != 'valid' and answers between 1 and $max_responses"""
    with open_current_marts(warehouse_path) as db:
        rows = fetch_rows(db, sql, arm_ids=[a.id for a in plan.arms], max_responses=max_responses)
    return {
        request_id: response_count
        for request_id, response_count, step, status in rows
        if status not in plan.final_statuses.get(step, ())
    }


def _format_result(result: CollectionResult, study: str) -> str:
    lines = [f"Collected {result.response_count:,} new responses."]
    if result.failure_counts:
        failure_texts = (f"{n:,} {failure}" for failure, n in result.failure_counts.most_common())
        lines.append(f"Failed attempts: {', '.join(failure_texts)}.")
    lines += [f"Stopped {model}: {reason}" for model, reason in result.stop_reasons.items()]
    if result.is_budget_reached:
        lines.append("One more request could exceed the budget. Raise budget_usd to continue.")
    if result.is_budget_reached and result.presumed_usd:
        lines.append(
            f"{format_usd(result.presumed_usd)} of the spending is only presumed: the maximum cost"
            " of attempts with no reported usage, such as timeouts. Look up the study's actual cost"
            f" so far, and record it with `storyprobe bill {study} USD`."
        )
    if pending_count := result.pending_count:
        lines.append(f"{pending_count:,} requests have no response. Collect again to resume.")
    return "\n".join(lines)
