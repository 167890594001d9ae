"""Creating the `raw` schema, and loading journal lines into it."""

import json
import logging
import re
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.journal import FORMAT_VERSION, SEALED_SUFFIX, list_segments
from storyprobe_collectors.storage.sql import fetch_value, has_table, quote_literal

TABLES = ("documents", "plans", "arms", "requests", "intents", "attempts", "batch_events")
LINE_PATTERN = re.compile(rb'^(?:\{"(%b)":(.*).|.*)\n' % "|".join(TABLES).encode(), re.MULTILINE)


class JournalLoadError(UserError):
    """The journal is intact, but DuckDB lacks the disk space or memory to load it."""


def prepare_schema(db: DuckDBPyConnection) -> None:
    """Create `raw` if it is missing and the temporary views over it. Reject a newer format."""
    if not has_table(db, "raw", "format"):
        db.execute(f"begin; {Path(__file__).with_name('raw.sql').read_text()} commit;")
    version = fetch_value(db, "select max(version) from raw.format")
    if version != FORMAT_VERSION:
        raise UserError(f"Expected raw.format {FORMAT_VERSION}, got {version}. Upgrade storyprobe.")
    db.execute(Path(__file__).with_name("views.sql").read_text())


def count_rows(db: DuckDBPyConnection) -> int:
    """Return the total row count of `raw`, which is append-only, as its version."""
    sum_expression = " + ".join(f"(select count(*) from raw.{table})" for table in TABLES)
    return int(fetch_value(db, f"select {sum_expression}"))


def load_journal(db: DuckDBPyConnection, warehouse_path: Path, *, keep_files: bool = False) -> None:
    """Load every segment, and delete sealed segments unless `keep_files` is set."""
    for segment in list_segments(warehouse_path):
        if not segment.stem.endswith(f".v{FORMAT_VERSION}"):
            raise UserError(f"{segment}: expected format v{FORMAT_VERSION}. Upgrade storyprobe.")
        try:
            content = segment.read_bytes()
        except FileNotFoundError:  # The segment was sealed after the directory listing.
            content = segment.with_suffix(SEALED_SUFFIX).read_bytes()
        try:
            db.execute("begin")
            invalid_count = load_lines(db, content)
            db.execute("commit")
        except duckdb.Error as error:
            message = f"Cannot load the journal into {warehouse_path}: {error}"
            raise JournalLoadError(message) from None
        if keep_files or segment.suffix != SEALED_SUFFIX:
            continue
        if invalid_count:
            damaged_path = segment.rename(segment.with_suffix(".damaged"))
            message = f"{damaged_path}: skipped {invalid_count} invalid lines."
            logging.getLogger(__name__).warning(message)
        else:
            segment.unlink()


def load_lines(db: DuckDBPyConnection, content: bytes) -> int:
    """Insert the journal lines that `raw` lacks, and return the number of invalid lines."""
    line_counts = Counter[str]()
    # Rows are staged in files, because an SQL literal uses 40 times its size in memory.
    with TemporaryDirectory() as directory:
        paths = {table: Path(directory, table) for table in TABLES}
        with ExitStack() as stack:
            files = {table: stack.enter_context(path.open("wb")) for table, path in paths.items()}
            # Anything after the last newline is an unfinished write.
            for match in LINE_PATTERN.finditer(content):
                table = (match[1] or b"").decode()
                line_counts[table] += 1
                if table:
                    files[table].write(match[2].decode(errors="replace").encode() + b"\n")
        valid_count = sum(_insert_rows(db, t, paths[t]) for t in TABLES if line_counts[t])
    return line_counts.total() - valid_count


def _insert_rows(db: DuckDBPyConnection, table: str, path: Path) -> int:
    """Return the number of valid rows in the file, including those already stored."""
    columns = db.execute(f"describe raw.{table}").fetchall()
    structure = quote_literal(json.dumps({name: type_ for name, type_, *_ in columns}))
    conditions = [f"{name} is not null" for name, _, nullable, *_ in columns if nullable == "NO"]
    key = columns[0][0]
    db.execute(
        f"""create or replace temp table incoming as
        select unnest(try(from_json(line, {structure}))) from (
            select unnest(string_split(content, chr(10))) as line
            from read_text({quote_literal(path)})
        );
        delete from incoming where not ({" and ".join(conditions)});
        insert into raw.{table}
        select * from incoming
        where rowid in (select min(rowid) from incoming group by {key})
            and {key} not in (select {key} from raw.{table} semi join incoming using ({key}))"""
    )
    return int(fetch_value(db, "select count(*) from incoming"))
