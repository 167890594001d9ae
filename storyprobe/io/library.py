"""A library of constraints: the published one from the seeds, or a study's custom table."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import duckdb

from storyprobe.io.rows import Row, check_spelling, normalize_label, read_rows
from storyprobe.io.table_reader import DELIMITERS
from storyprobe.paths import SEED_DIRECTORY
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document
from storyprobe_collectors.storage.sql import quote_literal

MAX_MB = 10
MAX_CONSTRAINTS = 5_000
MAX_TEXT_CHARS = 2_000
REQUIRED_COLUMNS = ["element", "category", "text"]
OPTIONAL_COLUMNS = ["constraint_id", "number", "axes", "axis_codes", "library_id", "ordinal"]
FORMULA_ESCAPE_PATTERN = re.compile(r"^'(?=[=+@-])")

Axis = dict[str, str]


@dataclass(frozen=True)
class Constraint:
    constraint_id: str
    element: str
    category: str
    text: str
    axes: list[Axis]


@dataclass(frozen=True)
class Library:
    constraints: list[Constraint]

    @cached_property
    def elements(self) -> dict[str, list[int]]:
        """The 1-based ordinals of each element's constraints."""
        elements = defaultdict(list)
        for ordinal, constraint in enumerate(self.constraints, 1):
            elements[constraint.element].append(ordinal)
        return dict(elements)

    @classmethod
    def from_json(cls, content: str) -> Library:
        return cls([Constraint(**fields) for fields in json.loads(content)])

    def to_document(self) -> Document:
        content = json.dumps(list(map(vars, self.constraints)), ensure_ascii=False)
        return Document("library", content)

    def get_constraints(self, ordinals: Sequence[int]) -> list[Constraint]:
        return [self.constraints[ordinal - 1] for ordinal in ordinals]


def load_library(path: Path | None = None) -> Library:
    """Read the library at `path`, or by default the published one."""
    if path:
        return read_library(path)
    key_columns = ("category", "dimension", "code")
    rows = read_rows(SEED_DIRECTORY / "library_axes.csv", [*key_columns, "name"], max_mb=MAX_MB)
    axis_names = {tuple(map(row.get_text, key_columns)): row.get_text("name") for row in rows}
    axes = defaultdict(list)
    mapping_path = SEED_DIRECTORY / "library_constraint_axes.csv"
    for row in read_rows(mapping_path, ["constraint_id", *key_columns], max_mb=MAX_MB):
        category, dimension, code = map(row.get_text, key_columns)
        axis = {"dimension": dimension, "code": code, "name": axis_names[category, dimension, code]}
        axes[row.get_text("constraint_id")].append(axis)
    constraints = read_library(SEED_DIRECTORY / "constraint_library.csv").constraints
    return Library([replace(c, axes=axes[c.constraint_id]) for c in constraints])


def read_library_rows(path: Path, extra_columns: Sequence[str] = ()) -> list[Row]:
    """Return the rows in library order. An export of `constraints` is unescaped and sorted."""
    rows = read_rows(path, [*REQUIRED_COLUMNS, *extra_columns], OPTIONAL_COLUMNS, max_mb=MAX_MB)
    if len(rows) > MAX_CONSTRAINTS:
        raise UserError(f"{path}: {len(rows):,} constraints; the limit is {MAX_CONSTRAINTS:,}.")
    if all(row.values["library_id"] and row.values["ordinal"] for row in rows):
        for row in rows:
            for column, value in row.values.items():
                if isinstance(value, str):
                    row.values[column] = FORMULA_ESCAPE_PATTERN.sub("", value)
        rows.sort(key=lambda row: row.parse_positive_integer("ordinal") or 0)
    return rows


def read_library(path: Path) -> Library:
    rows = read_library_rows(path)
    _check_quotes(rows)
    element_counts = Counter[str]()
    constraints = []
    for row in rows:
        element, category, text = (normalize_label(row.get_text(c)) for c in REQUIRED_COLUMNS)
        if len(text) > MAX_TEXT_CHARS:
            raise row.build_error(f"text has {len(text):,} characters (max {MAX_TEXT_CHARS:,}).")
        for char in element + category + text:
            if unicodedata.category(char) == "Cc":
                raise row.build_error(f"control character {char!r} in element, category or text.")
        element_counts[element] += 1
        if row.values["constraint_id"] is None:
            number = row.parse_positive_integer("number") or element_counts[element]
            constraint_id = f"{element.lower().replace(' ', '_')}_{number:02}"
        else:
            constraint_id = row.get_text("constraint_id")
        constraints.append(Constraint(constraint_id, element, category, text, _parse_axes(row)))
    check_spelling(rows, "element")
    check_spelling(rows, "category", group_column="element")
    _check_duplicates(rows, constraints)
    return Library(constraints)


def _check_quotes(rows: list[Row]) -> None:
    """Reject a cell that spans several rows because of unmatched quotes on two lines."""
    elements = "|".join({re.escape(str(row.values["element"])) for row in rows})
    delimiter = f"[{DELIMITERS}]"
    row_pattern = rf"(?s){delimiter}\S.*{delimiter}\S|(\n|{delimiter} *)({elements}){delimiter}"
    for row in rows:
        for column, value in (row.values | row.others).items():
            if isinstance(value, str) and "\n" in value and re.search(row_pattern, value):
                hint = "Remove the stray quote, or the line break."
                raise row.build_error(f"{column} appears to contain the next row. {hint}")


def _parse_axes(row: Row) -> list[Axis]:
    """Parse `pace=slow|mood=dark`, values whose index is their dimension, or an exported list."""
    value = row.values["axes"] or row.values["axis_codes"] or ""
    cell = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else str(value)
    if cell == "[]" or cell.startswith("[{"):
        return _parse_exported_axes(row, cell)
    cell = "|".join(map(str, value)) if isinstance(value, list) else cell
    axes = []
    for index, part in enumerate(cell.split("|"), 1):
        dimension, _, code = map(normalize_label, part.rpartition("="))
        axis = {"dimension": dimension or f"axis {index}", "code": code, "name": code}
        if code and axis not in axes:
            axes.append(axis)
    return axes


def _parse_exported_axes(row: Row, cell: str) -> list[Axis]:
    sql_type = "struct(dimension text, code text, name text)[]"
    literal = quote_literal(cell) + ("::json" if cell.startswith('[{"') else "")
    [(axes,)] = duckdb.execute(f"select try({literal}::{sql_type})").fetchall()
    if axes is None or not all(axis and all(axis.values()) for axis in axes):
        raise row.build_error(f"axes entries require dimension, code and name, got {cell!r:.60}.")
    return list(axes)


def _check_duplicates(rows: list[Row], constraints: list[Constraint]) -> None:
    first_rows: dict[tuple[str, str], Row] = {}
    for row, constraint in zip(rows, constraints, strict=True):
        # Models alter case and punctuation, so the comparison ignores both.
        chars = (c for c in constraint.text.casefold() if unicodedata.category(c)[0] != "P")
        normalized_text = normalize_label("".join(chars))
        for kind, value in (("text", normalized_text), ("id", constraint.constraint_id)):
            first_row = first_rows.setdefault((kind, value), row)
            if first_row is not row:
                raise row.build_error(f"duplicate {kind} {value!r:.60}; see {first_row.location}.")
