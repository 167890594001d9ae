"""Reads the rows of a user's table, with its columns mapped to the caller's names."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from storyprobe.io import values
from storyprobe.io.table_reader import EMPTY_ROW, normalize_column_name, read_records
from storyprobe_collectors.errors import UserError

LOG = logging.getLogger(__name__)


class Row(NamedTuple):
    """Text is stripped, and an empty cell is None. `others` has the unrequested columns."""

    location: str
    values: dict[str, Any]
    others: dict[str, Any]

    def build_error(self, cause: str) -> UserError:
        return UserError(f"{self.location}: {cause}")

    def get_text(self, column: str) -> str:
        value = self.values[column]
        if value is None:
            raise self.build_error(f"{column} is empty.")
        if isinstance(value, dict | list):
            raise self.build_error(f"{column} must be text, got {type(value).__name__}.")
        return str(value)

    def parse_boolean(self, column: str, value: object) -> bool | None:
        try:
            return values.parse_boolean(value)
        except ValueError as error:
            raise self.build_error(f"{column[:60]} {error}.") from None

    def parse_positive_integer(self, column: str) -> int | None:
        """Also accepts 1.0, as spreadsheets save it."""
        value = self.values[column]
        match = re.fullmatch(r"0*([1-9][0-9]{0,8})(?:[.,]00?)?", str(value))
        if value is not None and not match:
            raise self.build_error(f"{column} must be a positive integer, not {value!r}.")
        return int(match[1]) if match else None


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), *, max_mb: int
) -> list[Row]:
    return list(stream_rows(path, required, optional, max_mb=max_mb))


def stream_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    max_mb: int,
    keep_empty_rows: bool = False,
) -> Iterator[Row]:
    """Column names match in any case and spacing. `keep_empty_rows` preserves row indices."""
    columns = {normalize_column_name(column): column for column in (*required, *optional)}
    empty_values = dict.fromkeys(columns.values())
    # JSON records can differ in their keys, so each distinct header has its own mapping.
    mappings: dict[tuple[str, ...], dict[str, str]] = {}
    for location, record in read_records(path, required, max_mb):
        row = Row(f"{path}, {location}", empty_values.copy(), {})
        if record is EMPTY_ROW and not keep_empty_rows:
            LOG.warning("%s: a row of empty cells is skipped, and not counted.", row.location)
            continue
        if not isinstance(record, dict):
            raise row.build_error(f"expected an object, got {type(record).__name__}.")
        header = tuple(record)
        if (mapping := mappings.get(header)) is None:
            mapping = mappings[header] = _map_columns(header, columns, row)
        for name, value in record.items():
            if name in mapping:
                row.values[mapping[name]] = _clean_value(value)
            else:
                row.others[name] = _clean_value(value)
        yield row
    if not mappings:
        raise UserError(f"{path}: no rows; expected at least one data row.")
    found_columns = {column for mapping in mappings.values() for column in mapping.values()}
    if missing_columns := [column for column in required if column not in found_columns]:
        raise UserError(f"{path}: no column named {', '.join(missing_columns)}.")


def read_normalized_columns(path: Path, required: Sequence[str], max_mb: int) -> set[str]:
    """Return the first record's normalized column names, or an empty set if unreadable."""
    with suppress(UserError):
        for _, record in read_records(path, required, max_mb):
            if record and isinstance(record, dict):
                return set(map(normalize_column_name, record))
    return set()


def has_columns(columns: Sequence[str], path: Path) -> bool:
    return set(map(normalize_column_name, columns)) <= read_normalized_columns(path, columns, 1_000)


def check_spelling(rows: Iterable[Row], column: str, group_column: str | None = None) -> None:
    """Reject a label with two spellings, which would otherwise count as two groups."""
    spellings: dict[tuple[object, str], str] = {}
    for row in rows:
        label = normalize_label(row.get_text(column))
        group = group_column and row.get_text(group_column)
        folded_label = normalize("NFKC", label).casefold().rstrip(".")
        first_label = spellings.setdefault((group, folded_label), label)
        if first_label != label:
            raise row.build_error(f"{label!r} conflicts with the spelling {first_label!r} above.")


def normalize_label(text: str) -> str:
    return " ".join(normalize("NFC", text).split())


def _map_columns(header: Iterable[str], columns: dict[str, str], row: Row) -> dict[str, str]:
    """Map the names in `header` to the caller's. `columns` is keyed by normalized name."""
    names: dict[str, str] = {}
    for name in header:
        column = columns.get(normalize_column_name(name))
        if column and names.setdefault(column, name) != name:
            raise row.build_error(f"two columns are named {column}: {names[column]!r}, {name!r}.")
    return {name: column for column, name in names.items()}


def _clean_value(value: object) -> object:
    if not isinstance(value, str):
        return None if value != value else value  # pandas writes an empty cell as NaN.
    # JSON allows a lone surrogate, which cannot be encoded as UTF-8.
    text = value if value.isascii() else value.encode(errors="replace").decode()
    return text.strip() or None
