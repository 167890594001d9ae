"""The result of `TaskAnalysis.compare`, and its output formats."""

from typing import NamedTuple

import pandas as pd

from storyprobe_analysis.results.table import Table
from storyprobe_analysis.results.table import format_csv as format_csv

# For a factor such as "model", the level to use in each of the two studies.
LevelPairs = dict[str, tuple[str, str]]


class Comparison(NamedTuple):
    # The data included and excluded for each study.
    notes: list[str]
    finding: str
    tables: list[Table]
    # One row per statistical test, for --format csv.
    rows: pd.DataFrame


def format_comparison(comparison: Comparison) -> str:
    tables = [table.to_text() for table in comparison.tables if table]
    return "\n\n".join([comparison.finding, *tables])
