"""A table with declared columns, and its text, CSV and LaTeX formats."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from storyprobe_analysis.text import escape_csv_cell, format_table, to_printable

SIMULATED_LABEL = "SIMULATED DATA"
# A `level` is a model name in the rows whose `factor` is "model".
DTYPES = dict.fromkeys(["text", "model", "level"], "str") | {
    "integer": "int64",
    "optional integer": "Int64",
    "number": "float64",
    "flag": "bool",
}
FORMATTERS: dict[str, Callable[[Any], str]] = {
    "p": lambda p_value: "< 0.001" if p_value < 0.001 else f"{p_value:.3f}",
    "points": lambda share: f"{100 * share:+z.1f}",
    "dollars": lambda usd: f"${usd:,.2f}" if usd >= 0.1 or usd == 0 else f"${usd:.5f}",
    "flag": lambda flag: "yes" if flag else "no",
}
LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"×": r"$\times$", "÷": r"$\div$", "≤": r"$\leq$", "≥": r"$\geq$"}
    # After a row's closing \\, LaTeX would parse these characters as its arguments.
    | {"[": "{[}", "*": "{*}"}
)


@dataclass(frozen=True)
class Column:
    type: str
    heading: str
    description: str
    # A format specification, or a key of FORMATTERS.
    format: str = ""
    # The names of the columns with the 95% interval's bounds, which are shown in the same cell.
    interval: Sequence[str] = ()
    # The placeholder for null. If empty, an all-null column is hidden.
    missing: str = ""

    @property
    def is_number(self) -> bool:
        return DTYPES[self.type] not in ("str", "bool")

    def format_value(self, value: Any) -> str:
        if formatter := FORMATTERS.get(self.format or self.type):
            return formatter(value)
        return format(value, self.format or ",") if self.is_number else to_printable(value)

    def format_values(self, values: pd.Series[Any]) -> list[str]:
        """Formats each distinct value once. Null has code -1, which selects `missing`."""
        codes, unique_values = values.array.factorize()
        texts = [*map(self.format_value, unique_values.tolist()), self.missing]
        return [texts[code] for code in codes.tolist()]


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    frame: pd.DataFrame
    schema: dict[str, Column]
    selected_columns: Sequence[str]
    # If true, the table is expanded on the page and printed in the terminal.
    is_expanded: bool = False
    # Columns to filter by on the page, and the name of the cards that a row links to.
    filters: Sequence[str] = ()
    cards: str = ""
    chart: dict[str, Any] | None = None

    def with_frame(self, frame: pd.DataFrame) -> Self:
        return replace(self, frame=frame)

    def filter_rows(self, **column_values: object) -> Self:
        frame = self.frame
        for name, value in column_values.items():
            frame = frame[frame[name] == value]
        return self.with_frame(frame)

    def drop_nulls(self, column: str) -> Self:
        return self.with_frame(self.frame.dropna(subset=column))

    def left_join(self, right_table: Self) -> Self:
        """Add the columns of `right_table`, joining on the columns that both tables have."""
        frame = self.frame.merge(right_table.frame, how="left")
        return replace(self, frame=frame, schema=right_table.schema | self.schema)

    def select_columns(self, names: str, **changes: Any) -> Self:
        """A view of the space-separated `names` (all if empty), with fields set to `changes`."""
        return replace(self, selected_columns=names.split() or self.selected_columns, **changes)

    def to_records(self) -> list[dict[Any, Any]]:
        return self.frame.to_dict("records")

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def columns(self) -> dict[str, Column]:
        columns = {name: self.schema[name] for name in self.selected_columns}
        bound_names = {name for column in columns.values() for name in column.interval}
        return {
            name: column
            for name, column in columns.items()
            if name not in bound_names and (column.missing or self.frame[name].count())
        }

    @property
    def headings(self) -> list[str]:
        columns = self.columns.values()
        return [column.heading + (" [95% CI]" if column.interval else "") for column in columns]

    @cached_property
    def cells(self) -> list[tuple[str, ...]]:
        return list(zip(*map(self.format_column, self.columns), strict=True))

    def format_column(self, name: str) -> list[str]:
        column = self.schema[name]
        texts = column.format_values(self.frame[name])
        if not column.interval:
            return texts
        bounds = [column.format_values(self.frame[bound]) for bound in column.interval]
        rows = zip(self.frame[column.interval[0]].isna(), texts, *bounds, strict=True)
        return [text if is_null else f"{text} [{low}, {high}]" for is_null, text, low, high in rows]

    def to_text(self) -> str:
        is_numeric = [column.is_number for column in self.columns.values()]
        return f"{to_printable(self.title)}\n{format_table(self.headings, self.cells, is_numeric)}"

    def to_csv(self, is_synthetic: bool) -> str:
        """Full-precision values under the column names. The first row contains the caption."""
        names = [key for name, column in self.columns.items() for key in (name, *column.interval)]
        frame = self.frame[list(dict.fromkeys(names))].reset_index(drop=True)
        caption = pd.Series([f"{self.title}. {self.caption}"]).reindex(frame.index)
        return format_csv(frame.assign(caption=caption, is_synthetic=str(is_synthetic).lower()))

    def to_latex(self, is_synthetic: bool) -> str:
        """A booktabs tabular without a float environment. The caption is a LaTeX comment."""
        alignment = "".join("r" if column.is_number else "l" for column in self.columns.values())
        caption = to_printable(f"{self.title}. {self.caption}").translate(LATEX_ESCAPES)
        header, *rows = map(_format_latex_row, [self.headings, *self.cells])
        lines = [rf"% \caption{{{caption}}}", rf"\begin{{tabular}}{{{alignment}}}"]
        lines += [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        if is_synthetic:
            lines.append(rf"\multicolumn{{{len(alignment)}}}{{l}}{{{SIMULATED_LABEL}}} \\")
        return "\n".join([*lines, r"\end{tabular}", ""])


def _format_latex_row(texts: Iterable[str]) -> str:
    return " & ".join(text.translate(LATEX_ESCAPES) for text in texts) + r" \\"


def format_csv(frame: pd.DataFrame) -> str:
    escaped_columns = frame.select_dtypes(exclude=["number", "bool"]).map(escape_csv_cell)
    return frame.assign(**dict(escaped_columns)).to_csv(index=False, lineterminator="\n")
