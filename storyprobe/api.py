"""The warehouse as pandas DataFrames. Each call releases the lock before it returns."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from duckdb import DuckDBPyConnection
from pandas import DataFrame

from storyprobe.io import catalog
from storyprobe.paths import require_warehouse
from storyprobe.pipeline.freshness import describe_staleness
from storyprobe_collectors.errors import UserError, suggest_closest
from storyprobe_collectors.storage.sql import fetch_column
from storyprobe_collectors.storage.warehouse import open_read_only

type PathArg = str | Path | None


def tables(*, warehouse: PathArg = None) -> list[str]:
    """Return the names that `table` accepts."""
    with _open_warehouse(warehouse) as db:
        return list(catalog.list_tables(db))


def table(name: str, study: str | None = None, *, warehouse: PathArg = None) -> DataFrame:
    """Return a mart such as "runs", or a results table such as "results.element_rates"."""
    with _open_warehouse(warehouse, name) as db:
        table_columns = catalog.list_tables(db)
        if name not in table_columns:
            raise UserError(f"There is no table {name!r}. {suggest_closest(name, table_columns)}")
        studies = fetch_column(db, "select study from studies")
        if study and study not in studies:
            raise UserError(f"There is no study {study!r}. {suggest_closest(study, studies)}")
        predicate = study and catalog.build_study_filter(name, table_columns[name], study)
        return db.execute(f"select * from {name} where {predicate or 'true'}").df()


def query(sql: str, parameters: Sequence[object] = (), *, warehouse: PathArg = None) -> DataFrame:
    """Run a read-only query. Pass values in `parameters`, with a ? in `sql` for each."""
    with _open_warehouse(warehouse, sql) as db:
        return db.execute(sql, list(parameters)).df()


@contextmanager
def _open_warehouse(warehouse_path: PathArg, sql: str = "") -> Iterator[DuckDBPyConnection]:
    with open_read_only(require_warehouse(warehouse_path)) as db:
        if warning := describe_staleness(db, sql):
            warnings.warn(warning, stacklevel=4)
        yield db
