"""Escaping for terminals and spreadsheets. Imported at CLI start-up, so it avoids pandas."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Number

CONTROL_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f]")
FORMULA_PATTERN = re.compile(r"[\t\r]|\s*[=+@-]")


def escape_csv_cell(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from evaluating text as a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal):
        return to_printable(value)
    return f"'{value}" if isinstance(value, str) and FORMULA_PATTERN.match(value) else value


def to_printable(value: object) -> str:
    """One line of text, with terminal control characters replaced by spaces."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    return "" if value is None else CONTROL_PATTERN.sub(" ", str(value))


def format_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], is_numeric: Sequence[bool] = ()
) -> str:
    """Aligned columns. Numbers are right-aligned; `is_numeric` marks preformatted columns."""
    padded_columns = []
    for index, values in enumerate(zip(headers, *rows, strict=True)):
        header, *texts = map(to_printable, values)
        width = max(map(len, [header, *texts]))
        has_number = any(isinstance(value, Number) for value in values)
        pad_text = str.rjust if (is_numeric[index] if is_numeric else has_number) else str.ljust
        padded_columns.append([pad_text(text, width) for text in (header, "-" * width, *texts)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded_columns, strict=True))
