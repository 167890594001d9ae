"""`validate`, `stats`, `report` and `compare`."""

from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

import click

from storyprobe.io.catalog import format_study_heading
from storyprobe.pipeline.studies import open_studies
from storyprobe.tasks.registry import TASKS
from storyprobe_analysis.text import to_printable
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.sql import fetch_column

if TYPE_CHECKING:
    from storyprobe.pipeline.analysis import StudyAnalysis

type NamePair = tuple[str, str] | None


def _iterate_analyses(study: str | None) -> Generator[StudyAnalysis]:
    from storyprobe.pipeline.analysis import StudyAnalysis

    with open_studies(study) as (db, tasks):
        for name, task in tasks.items():
            yield StudyAnalysis(db, name, task)


@click.command("validate")
@click.argument("study", required=False)
def validate_studies(study: str | None) -> None:
    """Check the marts of STUDY (a name or a file), or of every study.

    Exits with 1 if the data fails a check, and with 3 if the validator itself fails.
    """
    from storyprobe.pipeline.analysis import raise_validation_errors

    with closing(_iterate_analyses(study)) as analyses:
        raise_validation_errors([w for analysis in analyses for w in analysis.validate_marts()])


@click.command("stats")
@click.argument("study", required=False)
def compute_statistics(study: str | None) -> None:
    """Analyze STUDY (a name or a file), or every study, into the results schema.

    Stale marts are rebuilt first.
    """
    with closing(_iterate_analyses(study)) as analyses:
        for analysis in analyses:
            analysis.print_summary()


@click.command("report")
@click.argument("study", required=False)
@click.option(
    "--save",
    "formats",
    multiple=True,
    type=click.Choice(["svg", "pdf", "csv", "tex"]),
    help="Also save each figure (svg, pdf) or table (csv, tex) in reports/STUDY/. Repeatable."
    " Formats that were saved before are always updated.",
)
def write_reports(study: str | None, formats: tuple[str, ...]) -> None:
    """Write reports/STUDY.html for STUDY (a name or a file), or for every study."""
    with closing(_iterate_analyses(study)) as analyses:
        for analysis in analyses:
            analysis.write_report(formats)


@click.command("compare")
@click.argument("study_a", metavar="FIRST")
@click.argument("study_b", metavar="[SECOND]", required=False)
@click.option("--models", nargs=2, metavar="A B", help="The model on each side.")
@click.option("--instructions", nargs=2, metavar="A B", help="The instruction on each side.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv"]),
    default="table",
    help="Output format.",
)
def compare_studies(
    study_a: str, study_b: str | None, models: NamePair, instructions: NamePair, output_format: str
) -> None:
    """Test the differences between the studies FIRST and SECOND, or within FIRST.

    Models, instructions and methods are paired by name, unless an option names a pair.
    """
    from storyprobe_analysis.comparison import format_comparison, format_csv

    name_a, task_a = _resolve_study(study_a)
    name_b, task_b = _resolve_study(study_b or study_a)
    names = [name_a, name_b]
    option_pairs = {"model": models, "instruction": instructions}
    factor_pairs = {factor: pair for factor, pair in option_pairs.items() if pair}
    if task_a != task_b:
        raise UserError(f"{name_a} ({task_a}) cannot be compared with {name_b} ({task_b}).")
    if not (compare := TASKS[task_a].load_analysis().compare):
        raise UserError(f"{name_a} is a {task_a} study; `stats` compares its models.")
    if all(a == b for a, b in (names, *factor_pairs.values())):
        hint = "Set SECOND, --models or --instructions."
        raise UserError(f"Both operands select the same runs of {name_a!r}. {hint}")
    with open_studies(None) as (db, _):
        sql = "select distinct is_synthetic from studies where study in $names"
        is_synthetic, *conflicting_flags = fetch_column(db, sql, names=names)
        if conflicting_flags:
            raise UserError(f"Cannot compare {names}: one is simulated and the other real.")
        comparison = compare(db, names, factor_pairs)
        notes = [*(format_study_heading(db, name) for name in names), *comparison.notes]
    click.echo("\n".join(map(to_printable, dict.fromkeys(notes))), err=output_format == "csv")
    if output_format == "table":
        click.echo(f"\n{format_comparison(comparison)}")
    else:
        rows = comparison.rows.assign(study_a=name_a, study_b=name_b, is_synthetic=is_synthetic)
        click.echo(format_csv(rows), nl=False)


def _resolve_study(argument: str) -> tuple[str, str]:
    """Return the study's name and task."""
    with open_studies(argument) as (_, tasks):
        return tasks.popitem()
