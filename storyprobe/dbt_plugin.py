"""A dbt plugin, named in profiles.yml, that attaches the warehouse and defines SQL functions."""

from dbt.adapters.duckdb.plugins import BasePlugin
from duckdb import DuckDBPyConnection

from storyprobe.dbt.repair import repair_json
from storyprobe.paths import get_warehouse_path
from storyprobe.pipeline import freshness
from storyprobe_collectors.storage import raw, warehouse


class Plugin(BasePlugin):  # type: ignore[misc]
    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        path = get_warehouse_path()
        warehouse.attach_warehouse(conn, path, False, warehouse.LOCK_TIMEOUT_SECONDS)
        try:
            raw.prepare_schema(conn)
            raw.load_journal(conn, path)
            # With `side_effects`, DuckDB calls the function only on rows that pass the filter.
            conn.create_function("repair_json", repair_json, side_effects=True)
            self._cursor_setup = f"""use warehouse;
                create or replace temp macro logic_version() as '{freshness.hash_dbt_project()}';
                create or replace temp macro parsing_rules_hash()
                    as '{freshness.hash_parsing_rules(conn)}';
                create or replace temp macro raw_row_count() as {raw.count_rows(conn)}"""
        except BaseException:
            conn.close()  # Otherwise dbt's retry would wait for this connection's lock.
            raise

    def configure_cursor(self, cursor: DuckDBPyConnection) -> None:
        cursor.execute(self._cursor_setup)
