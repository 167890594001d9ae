"""Detects a survey's pick columns and parses their cells."""

import re
import unicodedata
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from storyprobe.io.library import Constraint, Library
from storyprobe.io.rows import Row
from storyprobe.io.table_reader import normalize_column_name
from storyprobe.io.values import is_missing
from storyprobe_collectors.errors import UserError

# Checkbox values in addition to the standard booleans.
CHECKBOX_VALUES = dict.fromkeys(["x", "✓", "✔", "checked", "selected"], True)
CHECKBOX_VALUES |= dict.fromkeys(["unchecked", "not selected"], False)
# Qualtrics' sentinel value for a choice that was displayed and not selected.
QUALTRICS_MISSING = "-99"
DISPLAY_ORDER_PATTERN = re.compile(r"_DO(_|$)|(?i:display[ _]?order|^order$)")


class Pick(NamedTuple):
    """Text that is not in the library is kept verbatim, for the marts to match or reject."""

    text: str
    constraint: Constraint | None
    column: str


def get_cell_text(row: Row, column: str | None) -> str:
    value = row.others.get(column) if column is not None else None
    text = "|".join(map(str, value)) if isinstance(value, list) else str(value)
    text = re.sub(r"^(-?\d+)[.,]00?$", r"\1", text)  # Spreadsheets save 7 as 7.0.
    return "" if value is None or is_missing(text) or text == QUALTRICS_MISSING else text


def is_checked(row: Row, column: str) -> bool:
    text = get_cell_text(row, column)
    if text.lower() in CHECKBOX_VALUES:
        return CHECKBOX_VALUES[text.lower()]
    return bool(row.parse_boolean(column, text))


@lru_cache(maxsize=50_000)
def _normalize_key(text: str) -> str:
    """Casefold `text` and strip punctuation and whitespace, which survey tools alter."""
    folded_text = unicodedata.normalize("NFKC", text).casefold().replace("|", "")
    folded_text = re.sub(r"(?<=\d)[-./ ]+(?=\d)", "+", folded_text)  # "1 2" must differ from "12".
    return "".join(char for char in folded_text if unicodedata.category(char)[0] not in "PZC")


class PickParser:
    """A pick column either lists ids or texts, or is the checkbox of one constraint."""

    def __init__(self, library: Library, questions: dict[str, str]) -> None:
        aliases = [(name, c) for c in library.constraints for name in (c.constraint_id, c.text)]
        self._constraints = {key: c for alias, c in aliases if (key := _normalize_key(alias))}
        self._max_key_length = max(map(len, self._constraints))
        self._questions = {c: q for c, q in questions.items() if not _is_order_column(c, q)}
        self._order_columns = [column for column in questions if column not in self._questions]
        # A checkbox column maps to its constraint, and a list column to None.
        self.columns: dict[str, Constraint | None] = {}

    def detect_columns(self, path: Path, rows: list[Row], patterns: tuple[str, ...]) -> None:
        """Set `self.columns`. `patterns` (--picks) restricts the candidates unless empty."""
        for pattern in patterns:
            if not any(_matches_pattern(column, pattern) for column in self._questions):
                raise UserError(f"{path}: no column matches --picks {pattern!r}.")
        seen_contents: list[object] = []
        for column, question in self._questions.items():
            if patterns and not any(_matches_pattern(column, pattern) for pattern in patterns):
                continue
            texts = [get_cell_text(row, column) for row in rows]
            # Only the column name distinguishes a numeric id from an age or a checkbox value.
            if not re.search("pick|choice|constraint", normalize_column_name(column)):
                texts = ["" if _normalize_key(text).isdigit() else text for text in texts]
            cells = [self._split_cell(text, column) for text in texts]
            match_rate = _compute_match_rate(cells)
            constraint = self._match_header(question) or self._match_header(column)
            if constraint and match_rate <= 0.5:
                self.columns[column] = constraint
            elif patterns or match_rate > 0.5:
                # A file may list each pick twice, by id and by text.
                contents = [[pick.constraint or pick.text for pick in cell] for cell in cells]
                if contents not in seen_contents or not any(contents):
                    seen_contents.append(contents)
                    self.columns[column] = None
            elif match_rate:
                raise UserError(
                    f"{path}: only some cells of {column[:60]!r} are constraints (match rate"
                    f" {match_rate:.0%}). Specify the pick columns with --picks."
                )
        if not self.columns:
            raise UserError(
                f"{path}: no column contains constraint ids or texts. Export choice text instead"
                " of numeric codes, pass the study file as --study, or specify --picks."
            )

    def parse_picks(self, row: Row) -> list[Pick]:
        picks = []
        for column, constraint in self.columns.items():
            if not constraint:
                picks += self._split_cell(get_cell_text(row, column), column)
            elif is_checked(row, column):
                picks.append(Pick(constraint.text, constraint, column))
        for pick in picks:
            if not pick.constraint and _normalize_key(pick.text).isdigit():
                raise row.build_error(
                    f"{pick.column[:60]!r} has the unknown constraint id {pick.text[:40]!r}."
                    " Export choice text instead of numeric codes."
                )
        return picks

    def parse_display_order(self, row: Row, options: list[Constraint]) -> list[str] | None:
        """Return the ids in display order, if a column lists exactly the offered `options`."""
        for column in self._order_columns:
            picks = self._split_cell(get_cell_text(row, column), column)
            ids = [pick.constraint.constraint_id if pick.constraint else "" for pick in picks]
            if sorted(ids) == sorted(constraint.constraint_id for constraint in options):
                return ids
        return None

    def _split_cell(self, cell: str, column: str) -> list[Pick]:
        """Split `cell` by longest match, because constraint texts can contain separators."""
        segments = re.findall(r"[^,;|\n]+[,;|\n]*", cell)
        picks: list[Pick] = []
        start, is_continuation = 0, False
        while start < len(segments):
            end, constraint, key = start + 1, None, ""
            for index in range(start, len(segments)):
                key += _normalize_key(segments[index])
                if len(key) > self._max_key_length:
                    break
                if key in self._constraints:
                    end, constraint = index + 1, self._constraints[key]
            segment = segments[start]
            if constraint:
                picks.append(Pick(constraint.text, constraint, column))
            elif is_continuation:
                picks[-1] = Pick(picks[-1].text + segment, None, column)
            elif _normalize_key(segment):
                picks.append(Pick(segment, None, column))
            is_continuation = not constraint and bool(re.search(r"[^\W_],$", segment))
            start = end
        return [p if p.constraint else p._replace(text=p.text.strip(",;|\n ")) for p in picks]

    def _match_header(self, header: str) -> Constraint | None:
        """Match `Question - Choice`, `Question [Choice]`, `Q1_id`, or the choice alone."""
        for delimiter in re.finditer(r"^|[-\[_:.]", header):
            key = _normalize_key(header[delimiter.end() :])
            if key in self._constraints and not (key.isdigit() and delimiter.end()):
                return self._constraints[key]
        return None


def _is_order_column(column: str, question: str) -> bool:
    return any(map(DISPLAY_ORDER_PATTERN.search, (column, question)))


def _matches_pattern(column: str, pattern: str) -> bool:
    return column.strip() == pattern or fnmatchcase(column, pattern)


def _compute_match_rate(cells: list[list[Pick]]) -> float:
    """Return the fraction of non-empty cells in which at least half of the picks match."""
    matches = [[pick.constraint is not None for pick in picks] for picks in cells if picks]
    return sum(2 * sum(flags) >= len(flags) for flags in matches) / max(len(matches), 1)
