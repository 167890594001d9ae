"""Presentation of a study's results, as a page and in the terminal. No statistics are computed."""

from textwrap import fill

from storyprobe_analysis.report.layout import build_report
from storyprobe_analysis.results import Results
from storyprobe_analysis.results.table import Table
from storyprobe_analysis.text import to_printable

LINE_WIDTH = 100
MAX_ROWS = 30


def format_summary(results: Results) -> str:
    """The report's sentences and `is_expanded` tables, for the terminal."""
    report = build_report(results)
    findings = report.main_findings + report.findings
    notes = [f"Note: {row['analysis']}: {row['note']}" for row in results["notes"].to_records()]
    tables = [table for table in report.tables if table.is_expanded or table is report.key_table]
    paragraphs = [
        *(_wrap_text(f"Warning: {warning}") for warning in report.warnings),
        _wrap_text(report.data_summary),
        "\n".join(_wrap_text(f"- {finding.text}") for finding in findings),
        *map(_format_first_rows, tables),
        "\n".join(map(_wrap_text, notes)),
        "The full tables are in the report, and in the warehouse's `results` schema.",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _wrap_text(text: str) -> str:
    return fill(to_printable(text), LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _format_first_rows(table: Table) -> str:
    suffix = f"\nand {len(table) - MAX_ROWS:,} more rows" if len(table) > MAX_ROWS else ""
    return table.with_frame(table.frame.head(MAX_ROWS)).to_text() + suffix
