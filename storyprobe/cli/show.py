"""`show`."""

import json

import click
from duckdb import DuckDBPyConnection

from storyprobe.io.catalog import format_study_heading
from storyprobe.pipeline.studies import open_studies
from storyprobe.tasks.base import StoredRequest
from storyprobe.tasks.registry import TASKS
from storyprobe_analysis.text import to_printable
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.storage.sql import fetch_column, fetch_rows, fetch_value

REQUEST_QUERY = "from raw.requests inner join raw.arms using (arm_id) where request_id = $id"
ATTEMPTS_QUERY = """select attempt_id, started_at, sent, served_model, http_status, failure,
    finish_reason, fault, cost_usd, body, text
from attempts
left join (select attempt_id, body from raw.attempts where request_id = $id) using (attempt_id)
left join (select attempt_id, text from responses where request_id = $id) using (attempt_id)
where request_id = $id order by started_at, attempt_id"""
STATUS_QUERY = "select status, read_method, attempt_id from calls where request_id = $id"


@click.command("show")
@click.argument("record_id", metavar="ID")
def show_request(record_id: str) -> None:
    """Print one request's exact prompt, settings and response, and how it was parsed.

    ID is a run_id, request_id or attempt_id.
    """
    with open_studies(None, reload_files=False) as (db, _):
        sql = "select request_id from attempts where $id in (request_id, attempt_id)"
        request_id = fetch_value(db, sql, id=record_id)
        if not request_id and _fetch_objects(db, STATUS_QUERY, record_id):
            raise UserError(f"Request {record_id!r} has not been sent.")
        if not request_id:
            raise UserError(f"There is no request or attempt with the id {record_id!r}.")
        [request] = _fetch_objects(db, REQUEST_QUERY, request_id)
        click.echo(f"{format_study_heading(db, request['study'])}\nRequest {request_id}")
        _print_request(db, request)
        for attempt in _fetch_objects(db, ATTEMPTS_QUERY, request_id):
            click.echo(f"\n--- attempt {attempt.pop('attempt_id')} ---")
            _print_fields(attempt | {"body": None, "text": None})
            _print_block("body", attempt["body"])
            _print_block("text", attempt["text"])
        click.echo("\n--- parsed ---")
        for status in _fetch_objects(db, STATUS_QUERY, request_id):
            _print_fields(status)
            sql = TASKS[request["task"]].parsed_response_query
            for row in fetch_rows(db, sql, attempt_id=status["attempt_id"] or ""):
                click.echo("  ".join(to_printable(value) for value in row if value is not None))


def _print_request(db: DuckDBPyConnection, row: JsonObject) -> None:
    def get_document(document_id: str) -> str:
        sql = "select content from documents where document_id = $id"
        return str(fetch_value(db, sql, id=document_id))

    factors, terms, inputs = (json.loads(row[key]) for key in ("factors", "terms", "inputs"))
    _print_fields({key: row[key] for key in ("model", "provider", "settings")} | factors)
    _print_fields({"response_schema": row["response_schema"]})
    if row["provider"] == "imported":
        click.echo("\nThe response was imported, so its prompt is not known.")
        return
    request = StoredRequest(row["template"], factors, terms, row["options"] or [], inputs)
    _print_block("system", row["system_prompt"])
    _print_block("user", TASKS[row["task"]].plan_class.render_stored_prompt(request, get_document))


def _fetch_objects(db: DuckDBPyConnection, query: str, request_id: str) -> list[JsonObject]:
    json_rows = fetch_column(db, f"select to_json(record) from ({query}) as record", id=request_id)
    return [json.loads(line) for line in json_rows]


def _print_fields(fields: JsonObject) -> None:
    for key, value in fields.items():
        if value is not None:
            click.echo(f"{key}: {to_printable(value)}")


def _print_block(title: str, text: str | None) -> None:
    if text:
        click.echo(f"\n--- {title} ---\n" + "\n".join(map(to_printable, text.split("\n"))))
