"""`shard` and `gather`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from storyprobe.paths import get_warehouse_path
from storyprobe.pipeline.dependent_steps import resolve_dependents
from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.execution.shard_reader import NEW_OUTCOME, UNPLANNED_OUTCOME, ShardReader
from storyprobe_collectors.execution.shard_writer import create_shard_providers, write_shards
from storyprobe_collectors.request import Plan
from storyprobe_collectors.storage.backlog import Backlog
from storyprobe_collectors.storage.journal import open_journal
from storyprobe_collectors.storage.plans import store_plan
from storyprobe_collectors.storage.warehouse import open_read_only


@click.command("shard")
@click.argument("study", type=click.Path(path_type=Path))
@click.option(
    "--size", type=click.IntRange(min=1), default=1000, show_default=True, help="Requests per file."
)
@click.option(
    "--out",
    "output_path",
    type=click.Path(path_type=Path),
    help="A directory. Default: ./shards/NAME.",
)
def export_shards(study: Path, size: int, output_path: Path | None) -> None:
    """Write STUDY's pending requests as batch files, for `vllm run-batch` on other machines."""
    plan = load_plan(study)
    path = get_warehouse_path()
    providers = create_shard_providers(plan)
    plan = resolve_dependents(plan, path)
    with open_journal(path, plan.study.name) as journal, open_read_only(path) as db:
        store_plan(db, journal, plan)
        backlog = Backlog(db, plan)
    for name in (model.name for model in plan.models):
        unsent_count = backlog.count_unsent(name)
        if not unsent_count:
            click.echo(f"{name}: no unsent requests.")
        elif name not in providers:
            click.echo(f"{name}: {unsent_count:,} requests require `storyprobe collect`.")
        elif name in backlog.blocked_models:
            click.echo(f"{name} will not be collected: {backlog.blocked_models[name]}")
        else:
            parent_directory = output_path or Path("shards", plan.study.name)
            directory, file_count = write_shards(backlog, providers[name], parent_directory, size)
            location = f"{directory}, files 0-{file_count - 1}"
            click.echo(f"{name}: {unsent_count:,} requests in {location}.")


@click.command("gather")
@click.argument("study", type=click.Path(path_type=Path))
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
def gather_results(study: Path, files: Sequence[Path]) -> None:
    """Import the result FILES of STUDY's shards, in any order. The import is idempotent."""
    path = get_warehouse_path()
    plan = resolve_dependents(load_plan(study), path)
    rejected_files: list[Path] = []
    while files:
        deferred_files = _load_result_files(plan, path, files, rejected_files)
        missing_counts = _count_pending(plan, path)
        plan = resolve_dependents(plan, path)
        pending_counts = _count_pending(plan, path)
        # A dependent step's results can be loaded once their source responses are stored.
        files = deferred_files if pending_counts != missing_counts else []
    for model, pending_count in pending_counts.items():
        if missing_count := missing_counts[model]:
            click.echo(f"{model}: {missing_count:,} requests have no response.")
        if pending_count > missing_count:
            click.echo(f"{model}: {pending_count - missing_count:,} dependent requests are ready.")
    if any(pending_counts.values()):
        click.echo(f"`storyprobe shard {study}` writes the pending requests.")
    else:
        click.echo(f"Every request has a response. Next: storyprobe run {study}")
    if rejected_files:
        sys.exit(1)


def _load_result_files(
    plan: Plan, warehouse_path: Path, files: Sequence[Path], rejected_files: list[Path]
) -> list[Path]:
    """If any response was new, return the files that have results outside the current plan."""
    has_new_responses = False
    deferred_files = []
    with open_journal(warehouse_path, plan.study.name) as journal:
        with open_read_only(warehouse_path) as db:
            reader = ShardReader(db, plan)
            store_plan(db, journal, plan)
        for file in files:
            try:
                counts, first_error = reader.load_file(file, warehouse_path)
            except UserError as error:
                click.echo(f"{error} Nothing in this file was imported.", err=True)
                rejected_files.append(file)
                continue
            click.echo(f"{file}: {', '.join(f'{n:,} {outcome}' for outcome, n in counts.items())}.")
            if first_error:
                click.echo(f"  The first error: {json.dumps(first_error)[:300]}")
            has_new_responses |= NEW_OUTCOME in counts
            if UNPLANNED_OUTCOME in counts:
                deferred_files.append(file)
    return deferred_files if has_new_responses else []


def _count_pending(plan: Plan, warehouse_path: Path) -> dict[str, int]:
    with open_read_only(warehouse_path) as db:
        backlog = Backlog(db, plan)
    return {model.name: backlog.count_pending(model.name) for model in plan.models}
