"""The commands that apply only to selection studies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from duckdb import DuckDBPyConnection

from storyprobe.io.catalog import format_study_heading
from storyprobe.pipeline.studies import open_studies
from storyprobe.tasks.selection.unmatched import write_unmatched_picks
from storyprobe_collectors.errors import UserError

POSITIVE = click.FloatRange(1e-9, 1e9)


@click.command("power")
@click.argument("study", required=False)
@click.option(
    "--ratio",
    "rate_ratio",
    type=POSITIVE,
    help="Target rate ratio. Default: 1.2; 1.5 for categories.",
)
@click.option("--picks", "picks_per_run", type=POSITIVE, help="Expected picks per run. Default: 5.")
@click.option("--dispersion", type=POSITIVE, help="Variance / mean of pick counts. Default: 1.")
@click.option(
    "--cost-per-run", "run_cost_usd", type=click.FloatRange(0), help="Cost per run in US dollars."
)
@click.option(
    "--alpha",
    type=click.FloatRange(1e-12, 0.5),
    default=0.05,
    show_default=True,
    help="Significance level.",
)
@click.option(
    "--power",
    type=click.FloatRange(0.5, 0.9999),
    default=0.8,
    show_default=True,
    help="Required power.",
)
def compute_power(study: str | None, picks_per_run: float | None, **options: Any) -> None:
    """Compute the replications needed, and their cost, from stated rates or the pilot STUDY."""
    from storyprobe_analysis.selection import power as power_analysis

    if options["rate_ratio"] == 1:
        raise UserError("--ratio must not be 1: a rate ratio of 1 means no difference to detect.")
    if study and picks_per_run:
        raise UserError(f"STUDY ({study}) and --picks ({picks_per_run:g}) are mutually exclusive.")
    if not study:
        click.echo(power_analysis.describe_power_from_rates(picks_per_run=picks_per_run, **options))
        return
    with _open_selection_study(study) as (db, study_name):
        click.echo(power_analysis.describe_power_from_pilot(db, study_name, **options))


@click.command("unmatched")
@click.argument("study")
@click.option(
    "--output",
    "output_path",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The CSV file to write; existing rulings are preserved. Default: NAME-rulings.csv, in the"
    " study file's directory if STUDY is a path.",
)
def list_unmatched_picks(study: str, output_path: Path | None) -> None:
    """Write the picks of STUDY (a name or a path) that match no constraint to a rulings file."""
    with _open_selection_study(study) as (db, study_name):
        path = output_path or Path(study).parent / f"{study_name}-rulings.csv"
        for line in write_unmatched_picks(db, study_name, path):
            click.echo(line)


@contextmanager
def _open_selection_study(name_or_path: str) -> Iterator[tuple[DuckDBPyConnection, str]]:
    with open_studies(name_or_path) as (db, tasks):
        [(study_name, task)] = tasks.items()
        if task != "selection":
            raise UserError(f"STUDY {study_name} has task {task!r}, expected 'selection'.")
        click.echo(f"{format_study_heading(db, study_name)}\n")
        yield db, study_name
