"""Parses booleans and missing values in users' tables."""

import re

# Null markers of R, pandas, databases and spreadsheets. "none" can be a real label.
MISSING_VALUES = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
BOOLEAN_PATTERNS = {True: r"t|true|y|yes|1([.,]0+)?", False: r"f|false|n|no|0([.,]0+)?"}


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        return len(value) < 5 and value.lower() in MISSING_VALUES
    return value is None


def parse_boolean(value: object) -> bool | None:
    """Return None for a missing value. Raise ValueError for any other non-boolean."""
    if is_missing(value) or str(value).lower() == "none":
        return None
    for boolean, pattern in BOOLEAN_PATTERNS.items():
        if re.fullmatch(pattern, str(value), re.IGNORECASE):
            return boolean
    raise ValueError(f"must be true or false (or yes or no), not {str(value)[:40]!r}")
