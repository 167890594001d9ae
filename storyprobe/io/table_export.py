"""Exports a study's marts and results as Parquet or CSV files."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from storyprobe.io import catalog
from storyprobe_analysis.text import FORMULA_PATTERN
from storyprobe_collectors.storage.sql import quote_literal

# By default, DuckDB would buffer a gigabyte of responses for each Parquet row group.
COPY_OPTIONS = {"parquet": "format parquet, row_group_size_bytes '32MB'", "csv": "format csv"}


def export_tables(db: DuckDBPyConnection, study: str, directory: Path, file_format: str) -> int:
    """Return the number of files written."""
    directory.mkdir(parents=True, exist_ok=True)
    db.execute("set preserve_insertion_order = false")
    file_count = 0
    for table, columns in catalog.list_tables(db).items():
        path = directory / f"{table}.{file_format}"
        predicate = catalog.build_study_filter(table, columns, study)
        if not predicate or not db.execute(f"from {table} where {predicate} limit 1").fetchall():
            path.unlink(missing_ok=True)  # An earlier export's file would be stale.
            continue
        expressions = [
            _escape_formulas(name) if (file_format, type_) == ("csv", "VARCHAR") else f'"{name}"'
            for name, type_, *_ in db.execute(f"describe {table}").fetchall()
            if name != "build_id"
        ]
        query = f"select {', '.join(expressions)} from {table} where {predicate}"
        db.execute(f"copy ({query}) to {quote_literal(path)} ({COPY_OPTIONS[file_format]})")
        file_count += 1
    return file_count


def _escape_formulas(column: str) -> str:
    return f"""regexp_replace("{column}", '^({FORMULA_PATTERN.pattern})', '''\\1') as "{column}" """
