"""The warehouse's public tables, and the filters that select one study's rows."""

from duckdb import DuckDBPyConnection

from storyprobe.paths import PROJECT_DIRECTORY
from storyprobe_collectors.storage.sql import fetch_rows, fetch_value, quote_literal


def format_study_heading(db: DuckDBPyConnection, study: str) -> str:
    if fetch_value(db, "select is_synthetic from studies where study = $study", study=study):
        return f"Study {study} (SIMULATED: no model wrote these responses)"
    return f"Study {study}"


def list_tables(db: DuckDBPyConnection) -> dict[str, list[str]]:
    """Return the marts and results tables, each with its column names."""
    sql = """select if(schema_name = 'main', '', 'results.') || table_name,
            list(column_name order by column_index)
        from duckdb_columns()
        where database_name = current_database() and schema_name in ('main', 'results')
        group by all order by all"""
    return dict(fetch_rows(db, sql))


def build_study_filter(table: str, columns: list[str], study: str) -> str | None:
    """Return a predicate for one study's rows, or None if the table belongs to no study.

    A mart without a `study` column declares its parent table and join key in `meta.study_by`.
    """
    import yaml

    predicate = f"study = {quote_literal(study)}"
    if "study" in columns:
        return predicate
    for path in (PROJECT_DIRECTORY / "models").rglob(f"{table}.yml"):
        [model] = yaml.safe_load(path.read_bytes())["models"]
        parent_table, key = model["config"]["meta"]["study_by"].split(".")
        return f"{key} in (select {key} from {parent_table} where {predicate})"
    return None
