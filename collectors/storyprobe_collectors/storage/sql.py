"""Parameterized queries without bound parameters, which would make DuckDB import pandas."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

type Parameter = str | Path | int | Iterable[str]


def quote_literal(value: Parameter) -> str:
    """Return an SQL literal. An iterable becomes a parenthesized list for use after `in`."""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, str | Path):
        return "'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
    return f"({', '.join(map(quote_literal, value)) or 'null'})"


def fetch_rows(db: DuckDBPyConnection, sql: str, **parameters: Parameter) -> list[tuple[Any, ...]]:
    """Run `sql` with each `$name` replaced by that parameter."""
    literals = {name: quote_literal(value) for name, value in parameters.items()}
    return db.execute(re.sub(r"\$(\w+)", lambda match: literals[match[1]], sql)).fetchall()


def fetch_column(db: DuckDBPyConnection, sql: str, **parameters: Parameter) -> list[Any]:
    return [row[0] for row in fetch_rows(db, sql, **parameters)]


def fetch_value(db: DuckDBPyConnection, sql: str, **parameters: Parameter) -> Any:
    """Return the first column of the first row, or None if there are no rows."""
    return next(iter(fetch_column(db, sql, **parameters)), None)


def has_table(db: DuckDBPyConnection, schema: str, table: str) -> bool:
    sql = """from duckdb_tables()
        where database_name = current_database() and schema_name = $schema
            and table_name = $table"""
    return bool(fetch_rows(db, sql, schema=schema, table=table))
