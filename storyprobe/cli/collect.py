"""`collect` and `run`. Pipeline imports are deferred, so that `run` can start dbt first."""

import sys
from pathlib import Path
from typing import Any

import click

from storyprobe.dbt.server import start_server

COLLECT_PARAMETERS = [
    click.Argument(["study"], type=click.Path(path_type=Path)),
    click.Option(
        ["--yes", "-y", "assumes_yes"], is_flag=True, help="Accept every spending confirmation."
    ),
    click.Option(
        ["--reask"],
        type=click.IntRange(0, 20),
        default=0,
        metavar="N",
        help="Resend each request whose response is invalid, up to N times in total.",
    ),
    click.Option(
        ["--fresh", "ignores_marker"],
        is_flag=True,
        help="Pay again for responses in another warehouse.",
    ),
    click.Option(
        ["--keep-buying", "skips_validity_check"],
        is_flag=True,
        help="Skip the validity check of paid models.",
    ),
]


@click.command("collect", params=list(COLLECT_PARAMETERS))
@click.option(
    "--settle",
    "batch_ids",
    nargs=2,
    metavar="BATCH ID",
    help="Give the provider's ID for a batch whose submission is unconfirmed, or `none`.",
)
def collect_responses(study: Path, batch_ids: tuple[str, str] | None, **options: Any) -> None:
    """Send the requests of STUDY that have no response."""
    from storyprobe.paths import get_warehouse_path
    from storyprobe.pipeline import collect, dependent_steps, studies
    from storyprobe_collectors.storage import journal, open_batches, warehouse

    plan = studies.load_plan(study)
    path = get_warehouse_path()
    if batch_ids:
        name = plan.study.name
        with journal.open_journal(path, name) as writer, warehouse.open_read_only(path) as db:
            open_batches.settle_batch(db, writer, name, *batch_ids)
    plan = dependent_steps.resolve_dependents(plan, path)
    result = collect.collect_plan(plan, path, collect.CollectOptions(**options))
    if result.is_interrupted:
        sys.exit(130)
    if message := dependent_steps.describe_unresolved_steps(plan, path):
        click.echo(message)
    if result.pending_count:
        sys.exit(1)


@click.command("run", params=list(COLLECT_PARAMETERS))
def run_pipeline(study: Path, **options: Any) -> None:
    """Collect every step of STUDY, then build, validate, analyze and report."""
    start_server()  # Importing dbt is the critical path.
    from storyprobe.pipeline import collect, run

    run.run_study(study, collect.CollectOptions(**options))
