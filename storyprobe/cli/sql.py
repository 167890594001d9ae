"""`sql`."""

import csv
import json
import sys

import click
import duckdb

from storyprobe.paths import get_warehouse_path, require_warehouse
from storyprobe.pipeline.freshness import describe_staleness
from storyprobe_analysis.text import escape_csv_cell, format_table
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.warehouse import has_warehouse, open_read_only

MAX_TABLE_ROWS = 1_000


@click.command("sql")
@click.argument("query")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    help="Output format.",
)
def run_query(query: str, output_format: str) -> None:
    """Run a read-only QUERY on the warehouse."""
    path = get_warehouse_path()
    with open_read_only(path) if has_warehouse(path) else duckdb.connect() as db:
        if warning := describe_staleness(db, query):
            click.echo(warning, err=True)
        try:
            if not db.extract_statements(query):
                raise UserError(f"QUERY is empty: expected an SQL statement, got {query!r}.")
            cursor = db.execute(query)
            columns = [column[0] for column in cursor.description or ()]
            is_table = output_format == "table"
            rows = cursor.fetchmany(MAX_TABLE_ROWS + 1) if is_table else cursor.fetchall()
        except duckdb.CatalogException as error:
            require_warehouse()
            hint = "`storyprobe build` creates the marts, and `storyprobe stats` the results."
            raise UserError(f"{error}\n{hint}") from None
        except duckdb.Error as error:
            raise UserError(str(error)) from None
    if output_format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(escape_csv_cell, row) for row in [columns, *rows])
    elif output_format == "json":
        json_text = json.dumps([dict(zip(columns, row, strict=True)) for row in rows], default=str)
        # JSON has no NaN or Infinity.
        records = json.loads(json_text, parse_constant=lambda _: None)
        click.echo(json.dumps(records, ensure_ascii=False))
    else:
        click.echo(format_table(columns, rows[:MAX_TABLE_ROWS]))
        if len(rows) > MAX_TABLE_ROWS:
            click.echo(f"Only the first {MAX_TABLE_ROWS:,} rows are shown; use --format csv.")
