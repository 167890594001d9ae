"""Reads the records of a CSV, Excel, JSON, JSON Lines or Parquet file, with their locations."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import Any

from pydantic_core import from_json

from storyprobe.text_files import MB, check_size, read_lines
from storyprobe_collectors.errors import UserError

DELIMITERS = ",;\t|"
# In a file with a single column, a comma is part of the text.
NO_DELIMITER = "\x1f"
# Appended as a CSV file's last line. It merges into a cell only after an unclosed quote.
END_SENTINEL = "\ufdd0"
HEADER_SEARCH_LINES = 30
# The record of a row of empty cells between the header and a later row.
EMPTY_ROW: dict[str, Any] = {}

Records = Iterator[tuple[str, Any]]
Cells = Sequence[object]
# The rows that start at one possible header line, by delimiter.
HeaderCandidate = dict[str, Iterator[Cells]]


def normalize_column_name(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def read_records(path: Path, required: Sequence[str], max_mb: int) -> Records:
    check_size(path, max_mb)
    if path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    if path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson")):
        return _read_json(path, read_lines(path, max_mb))
    if path.suffix.lower() == ".xlsx":
        return _build_records(path, _read_excel(path, required), required)
    csv.field_size_limit(max_mb * MB)
    return _build_records(path, _read_csv(path, read_lines(path, max_mb), required), required)


def _read_parquet(path: Path) -> Records:
    from pyarrow import ArrowException, parquet

    try:
        batches = parquet.ParquetFile(path).iter_batches(1_000)
        yield from _number_rows(record for batch in batches for record in batch.to_pylist())
    except ArrowException as error:
        raise UserError(f"{path}: not a readable Parquet file ({error}).") from None


def _read_json(path: Path, lines: Iterator[str]) -> Records:
    """JSON Lines is streamed. Any other layout loads the rest of the file."""
    for line_number, line in enumerate(lines, 1):
        try:
            record = from_json(line, cache_strings="keys")
        except ValueError:
            record = None
        if isinstance(record, dict):
            yield f"line {line_number}", record
        elif not line.isspace():
            yield from _parse_json_values(path, "\n" * (line_number - 1) + line + "".join(lines))


def _parse_json_values(path: Path, text: str) -> Records:
    """Parse an array of objects, or concatenated objects with any indentation."""
    decoder = json.JSONDecoder()
    non_space = re.compile(r"[^\s\ufeff]")
    start_offset, end_offset, line_number = 0, 0, 1
    while match := non_space.search(text, end_offset):
        line_number += text.count("\n", start_offset, match.start())
        start_offset, location = match.start(), f"line {line_number}"
        try:
            value, end_offset = decoder.raw_decode(text, start_offset)
        except json.JSONDecodeError as error:
            raise UserError(f"{path}, line {error.lineno}: not JSON ({error.msg}).") from None
        except RecursionError, ValueError:
            raise UserError(f"{path}, {location}: JSON too deeply nested or too long.") from None
        yield from _number_rows(value) if isinstance(value, list) else [(location, value)]


def _read_excel(path: Path, required: Sequence[str]) -> Records:
    from python_calamine import CalamineError, load_workbook

    try:
        first_sheet = load_workbook(path).get_sheet_by_index(0, load_merged_cells=False)
        sheet = first_sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise UserError(f"{path}: not a readable Excel file ({error}).") from None
    # Excel stores integers as floats, and the id 7 must not become "7.0".
    rows = [[int(c) if isinstance(c, float) and c.is_integer() else c for c in r] for r in sheet]
    top_rows = rows[:HEADER_SEARCH_LINES]
    candidates: list[HeaderCandidate] = [{"": iter(top_rows[n:])} for n in range(len(top_rows))]
    header_index, _ = _find_header(path, candidates, required)
    return _number_rows(rows[header_index:], header_index + 1)


def _number_rows(rows: Iterable[object], start: int = 1) -> Records:
    return ((f"row {row_number}", row) for row_number, row in enumerate(rows, start))


def _read_csv(path: Path, lines: Iterator[str], required: Sequence[str]) -> Records:
    top_lines = list(islice(lines, HEADER_SEARCH_LINES))
    candidates: list[HeaderCandidate] = [
        {d: csv.reader(top_lines[n:], delimiter=d) for d in DELIMITERS}
        for n in range(len(top_lines))
    ]
    header_index, delimiter = _find_header(path, candidates, required)
    lines = chain(top_lines[header_index:], lines, ["\n", END_SENTINEL])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line_number = header_index + 1
    for cells in reader:
        if cells == [END_SENTINEL]:
            return
        if cells and cells[-1].endswith(END_SENTINEL):
            raise UserError(f"{path}, line {line_number}: unclosed quote.")
        yield f"line {line_number}", cells
        line_number = header_index + reader.line_num + 1


def _find_header(
    path: Path, candidates: list[HeaderCandidate], required: Sequence[str]
) -> tuple[int, str]:
    """Return the index and the delimiter of the first row with every `required` column."""
    if not required:
        return _infer_header(candidates)
    missing_columns = list(required)
    for index, candidate in enumerate(candidates):
        for delimiter, rows in candidate.items():
            header = next(rows)
            header_keys = set(map(normalize_column_name, header))
            missing_names = [c for c in required if normalize_column_name(c) not in header_keys]
            if not missing_names:
                return index, delimiter if len(header) > 1 else NO_DELIMITER
            missing_columns = min(missing_columns, missing_names, key=len)
    hint = f"Required columns: {', '.join(required)}."
    raise UserError(f"{path}: no column named {', '.join(missing_columns)}. {hint}")


def _infer_header(candidates: list[HeaderCandidate]) -> tuple[int, str]:
    """Select the first mostly non-empty row with at least the median width of later rows."""
    for row_index, candidate in enumerate(candidates):
        matches = []
        for delimiter, (header, *rows) in candidate.items():
            median_width = median_high([len(row) for row in rows if row] or [len(header)])
            name_count = sum(not _is_empty(cell) for cell in header)
            if name_count > max(1, len(header) / 2 - 1) and 1 < median_width <= len(header):
                matches.append((median_width, delimiter))
        if matches:
            return row_index, max(matches)[1]
    return 0, DELIMITERS[0]


def _build_records(path: Path, rows: Records, required: Sequence[str]) -> Records:
    """Convert lists of cells to dicts. The first of `rows` is the header."""
    _, header = next(rows, ("", []))
    column_names: list[str] = []
    for name in map(str, header):
        # Padding keeps a duplicate column's cells, and does not alter its normalized name.
        while name in column_names:
            name += " "
        column_names.append(name)
    header_keys = list(map(normalize_column_name, header))
    min_width = 1 + max(map(header_keys.index, map(normalize_column_name, required)), default=0)
    empty_rows = []
    for location, cells in rows:
        if not all(map(_is_empty, cells[len(header) :])):
            cause = f"more cells ({len(cells)}) than header columns ({len(header)})"
            raise UserError(f"{path}, {location}: {cause}. Quote text that contains the delimiter.")
        if all(map(_is_empty, cells)):
            # A blank line counts as an empty row only in a file with a single column.
            if len(cells) > 1 or len(header) == 1:
                empty_rows.append((location, EMPTY_ROW))
        elif len(cells) < min_width:
            cause = f"fewer cells ({len(cells)}) than the required {min_width}"
            raise UserError(f"{path}, {location}: {cause}.")
        elif cells != header:
            yield from empty_rows
            empty_rows = []
            yield location, dict(zip(column_names, cells, strict=False))


def _is_empty(cell: object) -> bool:
    return isinstance(cell, str) and not cell.strip()
