"""Validates, analyzes and reports one study. Importing this module loads pandas."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
import pandas as pd
from duckdb import DuckDBPyConnection

from storyprobe.io.catalog import format_study_heading
from storyprobe.pipeline.freshness import PROVENANCE_QUERY
from storyprobe.tasks.registry import TASKS
from storyprobe_analysis import report, validation
from storyprobe_analysis.results import Results, store_results
from storyprobe_analysis.text import format_table

# Results are many small tables, for which Arrow strings are slower than Python strings.
pd.set_option("mode.string_storage", "python")


class ValidatorFailure(click.ClickException):
    exit_code = 3


@dataclass
class StudyAnalysis:
    db: DuckDBPyConnection
    study: str
    task: str

    @cached_property
    def results(self) -> Results:
        """Computed and stored on first use, so that no report or export uses stale results."""
        analysis = TASKS[self.task].load_analysis()
        results = Results(self.db, self.study, analysis)
        sql = f"select * exclude (study) from ({PROVENANCE_QUERY}) where study = ?"
        frames = results.frames | {"provenance": self.db.execute(sql, [self.study]).df()}
        store_results(self.db, self.study, frames, analysis.package)
        return results

    def print_summary(self) -> None:
        summary = report.format_summary(self.results)
        click.echo(f"\n{format_study_heading(self.db, self.study)}\n\n{summary}")

    def write_report(self, formats: Collection[str] = ()) -> None:
        from storyprobe_analysis.report.writer import write_report

        page_path = Path("reports", f"{self.study}.html")
        directory = Path("reports", self.study)
        if write_report(self.results, page_path, directory, formats):
            click.echo(f"Figures and tables: {directory}")
        click.echo(f"Report: {page_path}")

    def validate_marts(self, *, reuse_results: bool = False) -> list[str]:
        """Print the status counts, raise if an invariant fails, and return the warnings."""
        status_counts = validation.count_statuses(self.db, self.study)
        click.echo(f"\n{format_study_heading(self.db, self.study)}\n")
        click.echo(format_table(list(status_counts.columns), status_counts.to_numpy().tolist()))
        analysis = TASKS[self.task].load_analysis()
        try:
            checks = validation.validate_study(
                self.db,
                self.study,
                analysis,
                lambda: self.results.frames if reuse_results else None,
            )
        except validation.ValidatorError as error:
            message = f"The validator itself failed, which says nothing about your data: {error}"
            raise ValidatorFailure(message) from error
        store_results(self.db, self.study, {"validation": checks})
        invariants = checks[checks["kind"] == "invariant"]
        if not invariants["holds"].all():
            hint = "Run `storyprobe build --full-refresh`. If the error persists, report a bug."
            raise_validation_errors([*invariants.query("not holds")["detail"], hint])
        click.echo(f"\nAll {len(invariants)} invariants hold. Only valid responses are analyzed.")
        return [f"Study {self.study}. {detail}" for detail in checks.query("not holds")["detail"]]


def raise_validation_errors(messages: list[str]) -> None:
    """Raise ClickException unless `problems` is empty."""
    if messages:
        raise click.ClickException("\n".join(["Validation failed.", *messages]))
