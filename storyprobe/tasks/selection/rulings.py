"""The `rulings` file: manual overrides that map unmatched pick texts to constraint ids."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from storyprobe.io.rows import read_rows

# An empty id is a valid override ("no constraint"), so pending rows use a sentinel value.
PENDING_MARKER = "?"


class MatchOverride(NamedTuple):
    text: str
    constraint_id: str | None


def read_overrides(path: Path, valid_ids: Collection[str] = ()) -> dict[str, MatchOverride]:
    """Return the overrides by lowercase text. Ids are checked only if `valid_ids` is given."""
    overrides: dict[str, MatchOverride] = {}
    locations: dict[str, str] = {}
    for row in read_rows(path, MatchOverride._fields, max_mb=10):
        value = row.values["constraint_id"]
        if value == PENDING_MARKER:
            continue
        target_id = None if value is None else row.get_text("constraint_id").removeprefix("'")
        text = normalize_text(row.get_text("text"))
        first_location = locations.setdefault(text.lower(), row.location)
        override = overrides.setdefault(text.lower(), MatchOverride(text, target_id))
        if override.constraint_id != target_id:
            raise row.build_error(
                f"{text[:40]!r} has constraint_id={target_id!r}, which conflicts with"
                f" {override.constraint_id!r} at {first_location}."
            )
        if valid_ids and target_id is not None and target_id not in valid_ids:
            close_ids = get_close_matches(target_id, valid_ids, n=1)
            hint = f" Did you mean {close_ids[0]!r}?" if close_ids else ""
            raise row.build_error(
                f"the library has no constraint {target_id!r}.{hint} Leave `constraint_id` empty"
                f" for no constraint, or enter {PENDING_MARKER} to skip the row."
            )
    return overrides


def normalize_text(text: str) -> str:
    """Collapse whitespace, and remove the apostrophe that escapes a spreadsheet formula."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).lstrip("' ").rstrip()
