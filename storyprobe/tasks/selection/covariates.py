"""Additional library columns that the analysis adjusts for. The library id does not hash them."""

import math
import re
from pathlib import Path

from storyprobe.io.library import read_library, read_library_rows
from storyprobe.io.rows import Row, check_spelling
from storyprobe.io.values import is_missing

# One matching cell makes a column numeric, so that "n/a" or "1,5" is an error and not a label.
NUMBER_LIKE_PATTERN = re.compile(r"[-+−(]?\W{0,3}[\d\s.,'’]*\d[\d\s.,]*([eE][-+]?\d+)?\W{0,3}")
NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
MAX_LABEL_COUNT = 12


def read_covariates(path: Path, columns: list[str]) -> dict[str, dict[str, float | str]]:
    """Return each column's numbers or labels, by constraint id."""
    constraint_ids = [item.constraint_id for item in read_library(path).constraints]
    rows = read_library_rows(path, columns)
    return {c: dict(zip(constraint_ids, _parse_column(rows, c), strict=True)) for c in columns}


def _parse_column(rows: list[Row], column: str) -> list[float] | list[str]:
    texts = [" ".join(row.get_text(column).split()) for row in rows]
    is_numeric = any(map(NUMBER_LIKE_PATTERN.fullmatch, texts))
    if not is_numeric:
        check_spelling(rows, column)
    labels = set()
    for row, text in zip(rows, texts, strict=True):
        labels.add(text)
        if is_missing(text):
            raise row.build_error(f"{column} is {text!r}, which denotes a missing value.")
        if is_numeric and not (NUMBER_PATTERN.fullmatch(text) and math.isfinite(float(text))):
            raise row.build_error(f"{column} is {text[:40]!r}, not a number such as 3 or 1200.5.")
        if not is_numeric and len(labels) > MAX_LABEL_COUNT:
            raise row.build_error(f"{column} has more than {MAX_LABEL_COUNT} distinct labels.")
    return list(map(float, texts)) if is_numeric else texts
