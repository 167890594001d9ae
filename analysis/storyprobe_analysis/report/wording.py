"""Formatting of numbers and lists inside sentences."""

import math
from collections.abc import Iterable
from typing import Any

from storyprobe_analysis.results.table import FORMATTERS

# A row of a results table, keyed by column name.
Record = dict[Any, Any]


def format_list(items: Iterable[object]) -> str:
    *leading_items, last_item = [str(item) for item in items] or ["none"]
    return f"{', '.join(leading_items)} and {last_item}" if leading_items else last_item


def format_count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def format_ci(
    row: Record, number_format: str = ".2f", low_key: str = "ci_low", high_key: str = "ci_high"
) -> str:
    if math.isnan(row[low_key]):
        return "no interval can be given"
    formatter = FORMATTERS.get(number_format) or f"{{:{number_format}}}".format
    return f"95% CI {formatter(row[low_key])} to {formatter(row[high_key])}"


def format_outcomes(total_count: float, valid_count: float, pending_count: float) -> str:
    if 0 < valid_count == total_count:
        return f"{total_count:,}, all valid"
    invalid_count = total_count - valid_count - pending_count
    counts = {"valid": valid_count, "not valid": invalid_count, "not yet answered": pending_count}
    parts = [f"{count:,} {outcome}" for outcome, count in counts.items() if count]
    return f"{total_count:,}, of which {format_list(parts)}"


def truncate_text(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1].rstrip() + "…"
