"""Writes the picks that match no constraint to a rulings file for the user to edit."""

import csv
from collections.abc import Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection

from storyprobe.tasks.selection import rulings
from storyprobe_analysis.text import escape_csv_cell, format_table, to_printable
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.sql import fetch_rows, fetch_value

HINT_COLUMNS = ["picks", "runs", "nearest_id", "nearest_text", "second_id", "second_text"]
MAX_PRINTED_ROWS = 10
UNREVIEWED_PICKS_QUERY = """with texts as (
    select min(text) as text, count(*) as picks, count(distinct run_id) as runs,
        mode(nearest_id order by nearest_id) as nearest_id,
        mode(second_id order by second_id) as second_id
    from unmatched_picks
    where study = $study and cause = 'unknown' and ruling_key != '' and strlen(text) <= 10000
    group by ruling_key
), library as (from constraints semi join (from studies where study = $study) using (library_id))
select texts.text, picks, runs, nearest_id, nearest.text, second_id, second.text
from texts
left join library as nearest on nearest_id = nearest.constraint_id
left join library as second on second_id = second.constraint_id
order by picks desc, texts.text"""


def write_unmatched_picks(db: DuckDBPyConnection, study: str, path: Path) -> Iterator[str]:
    """Write the rulings file to `path`, and yield the lines of a summary."""
    rows = fetch_rows(db, UNREVIEWED_PICKS_QUERY, study=study)
    sql = "select count(*) from unmatched_picks where study = $study"
    if excluded_count := fetch_value(db, sql, study=study) - sum(count for _, count, *_ in rows):
        yield (
            f"Picks that need no ruling: {excluded_count:,} (ruled out, not offered, blank or"
            " overlong). See the table `unmatched_picks`."
        )
    if not rows:
        yield "No unmatched texts require a ruling."
        return
    sql = "select text, constraint_id from rulings where study = $study order by text"
    _write_overrides_file(path, rows, dict(fetch_rows(db, sql, study=study)))
    preview = [(count, nearest, to_printable(text)[:70]) for text, count, _, nearest, *_ in rows]
    yield format_table(["picks", "nearest", "text"], preview[:MAX_PRINTED_ROWS])
    yield (
        f"\nTexts that require a ruling: {len(rows):,}, in {path}. Replace each"
        f" {rulings.PENDING_MARKER} with a constraint id, or clear the cell if none matches. Then"
        " set `rulings` to this path in the study file, and pass that file to `storyprobe report`."
    )


def _write_overrides_file(
    path: Path, unreviewed_rows: list[tuple[str, ...]], stored_overrides: dict[str, str | None]
) -> None:
    """Include `stored_overrides`, so that the output can replace the study's `rulings` file."""
    if path.suffix.lower() != ".csv":
        raise UserError(f"{path}: --output must have the extension .csv, got {path.suffix!r}.")
    overrides = {rulings.normalize_text(r[0]).lower(): r for r in stored_overrides.items()}
    overrides |= rulings.read_overrides(path) if path.exists() else {}
    rows = []
    for raw_text, *hints in unreviewed_rows:
        text = rulings.normalize_text(raw_text)
        _, constraint_id = overrides.pop(text.lower(), (text, rulings.PENDING_MARKER))
        rows.append((text, constraint_id, *hints))
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(path.name + ".part")
    # The byte order mark makes Excel decode the file as UTF-8.
    with temp_path.open("w", encoding="utf-8-sig", newline="") as file:
        table = [[*rulings.MatchOverride._fields, *HINT_COLUMNS], *rows, *overrides.values()]
        csv.writer(file).writerows(map(escape_csv_cell, row) for row in table)
    temp_path.replace(path)
