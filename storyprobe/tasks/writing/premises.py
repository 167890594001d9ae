"""Reads the premises that all writers share."""

import re
from pathlib import Path
from unicodedata import normalize

from storyprobe.io.rows import Row, read_rows


def read_normalized_text(row: Row, column: str) -> str:
    """Read a premise or writer name, normalized to NFC and single spaces for use as a key."""
    text = " ".join(normalize("NFC", row.get_text(column)).split())
    if not re.search(r"\w", text):
        raise row.build_error(f"{column} has no words: {text[:40]!r}.")
    return text


def read_premises(path: Path) -> list[str]:
    locations: dict[str, str] = {}
    for row in read_rows(path, ["premise"], max_mb=10):
        premise = read_normalized_text(row, "premise")
        if (first_location := locations.setdefault(premise, row.location)) != row.location:
            raise row.build_error(f"duplicate premise {premise[:40]!r}, first at {first_location}.")
    return list(locations)
