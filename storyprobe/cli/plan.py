"""`plan`."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import astuple
from pathlib import Path

import click

from storyprobe.paths import SEED_DIRECTORY, get_warehouse_path
from storyprobe.pipeline.dependent_steps import preview_dependents
from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.base import TaskPlan
from storyprobe_analysis.text import format_table
from storyprobe_collectors.budget import cost_estimate
from storyprobe_collectors.budget.batch_rounds import estimate_batch_rounds
from storyprobe_collectors.budget.collection_marker import CollectionMarker
from storyprobe_collectors.budget.cost_estimate import CostEstimate, Range, format_cost_range
from storyprobe_collectors.budget.prices import PRICE_EXAMPLE, PriceList, format_usd
from storyprobe_collectors.budget.spending import read_spending
from storyprobe_collectors.providers.endpoint import find_missing_key_variable
from storyprobe_collectors.storage.backlog import Backlog
from storyprobe_collectors.storage.consistency import check_plan
from storyprobe_collectors.storage.warehouse import open_read_only

COLUMNS = ["model", "planned", "to send", "input tokens", "output tokens", "cost", "price"]


@click.command("plan")
@click.argument("study", type=click.Path(path_type=Path))
@click.option("--show", "shows_prompt", is_flag=True, help="Also print a sample prompt.")
def show_plan(study: Path, shows_prompt: bool) -> None:
    """Show the request counts and estimated cost of STUDY, without sending a request."""
    plan = load_plan(study)
    for path in plan.prerequisite_paths:
        _print_estimate(load_plan(path))
        click.echo(f"`run` collects that study first, under the budget in {path.name}.\n")
    plan = _print_estimate(plan)
    if shows_prompt and (arm := next(filter(plan.list_units, plan.arms), None)):
        prompt = plan.build_request(arm, plan.list_units(arm)[0]).prompt
        click.echo(f"\n--- system ---\n{arm.system_prompt}\n--- user ---\n{prompt}")


def _print_estimate(plan: TaskPlan) -> TaskPlan:
    """Print the cost estimate, and return `plan` with its known dependent requests."""
    path = get_warehouse_path()
    prices = PriceList(plan.models, SEED_DIRECTORY / "prices.csv")
    spent_usd = 0.0
    with open_read_only(path) if path.exists() else nullcontext() as db:
        if db:
            check_plan(db, plan)
            plan = preview_dependents(db, plan)
            spending = read_spending(db, plan.study.name, prices.by_model)
            spent_usd = sum(model.total for model in spending.values())
        backlog = Backlog(db, plan)
        estimates = cost_estimate.estimate_costs(db, backlog, prices)
        marker_message = CollectionMarker(plan, path).describe_missing_responses(db)
    planned_counts = dict.fromkeys((model.name for model in plan.models), 0)
    for arm in plan.arms:
        planned_counts[arm.model.name] += len(plan.list_units(arm))
    study_label = f"{plan.study.name} (SIMULATED)" if plan.study.is_synthetic else plan.study.name
    click.echo(f"Study {study_label}: {sum(planned_counts.values()):,} {plan.request_noun}\n")
    rows = [_format_row(e, planned_counts[e.model.name], prices) for e in estimates]
    click.echo(format_table(COLUMNS, rows))
    click.echo(f"\nEstimated cost of the pending requests: {format_cost_range(estimates)}.")
    for note in _list_notes(estimates, plan.study.budget_usd, spent_usd):
        click.echo(note)
    if batch_rounds := estimate_batch_rounds(backlog, prices, estimates, spent_usd):
        click.echo(batch_rounds.message)
    for model in filter(backlog.count_unsent, backlog.blocked_models):
        click.echo(f"{model} will not be collected: {backlog.blocked_models[model]}")
    if marker_message and backlog.list_paid_models():
        click.echo(marker_message)
    return plan


def _format_row(estimate: CostEstimate, planned_count: int, prices: PriceList) -> list[str]:
    model = estimate.model
    price = prices.by_model.get(model.name)
    price_text = "unknown" if model.is_paid else "free"
    if price:
        price_source = prices.listing_dates.get(model.name, "study")
        price_text = f"${price.input:g} in, ${price.output:g} out ({price_source})"
        price_text += ", halved" if model.batch else ""
    ranges = [estimate.request_count, estimate.input_tokens, estimate.output_tokens]
    count_cells = [f"{planned_count:,}", *map(_format_range, ranges)]
    return [model.name, *count_cells, format_cost_range([estimate]), price_text]


def _format_range(bounds: Range) -> str:
    if bounds.low == bounds.high:
        return f"{bounds.low:,.0f}"
    return " to ".join(f"{n / 1e6:,.1f}M" if n >= 1e6 else f"{n:,.0f}" for n in astuple(bounds))


def _list_notes(
    estimates: list[CostEstimate], budget_usd: float | None, spent_usd: float
) -> Iterator[str]:
    pending_estimates = [estimate for estimate in estimates if estimate.request_count.high]
    paid_estimates = [estimate for estimate in pending_estimates if estimate.model.is_paid]
    min_count = cost_estimate.MIN_OBSERVED_RESPONSES
    assumed_models = [e.model.name for e in paid_estimates if e.observed_count < min_count]
    if assumed_models:
        yield f"Token counts, including reasoning, are assumed for: {', '.join(assumed_models)}."
    if len(assumed_models) < len(paid_estimates):
        observed_count = sum(estimate.observed_count for estimate in paid_estimates)
        yield f"The range is based on {observed_count:,} stored responses."
    if budget_usd is not None:
        budget_text, spent_text = format_usd(budget_usd), format_usd(spent_usd)
        yield f"Budget: {budget_text}, of which {spent_text} is spent or reserved."
        cost_usd = cost_estimate.sum_costs(estimates)
        if spent_usd + cost_usd.high > budget_usd:
            verb = "will" if spent_usd + cost_usd.low > budget_usd else "may"
            yield f"Collection {verb} reach the budget before the study is complete."
    elif paid_estimates:
        yield "The study has no budget_usd, so collection will ask for confirmation."
    for estimate in pending_estimates:
        if estimate.usd is None:
            yield f"Unknown price for {estimate.model.name}. Add {PRICE_EXAMPLE}."
        if key_variable := find_missing_key_variable(estimate.model):
            yield f"Missing key for {estimate.model.name}: set {key_variable}."
