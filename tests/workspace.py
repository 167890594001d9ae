"""A user's project directory, for tests that use the real commands, dbt and DuckDB."""

import json
import textwrap
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from storyprobe.cli import main
from storyprobe_collectors.storage import plans, warehouse
from storyprobe_collectors.storage.journal import open_journal
from storyprobe_collectors.storage.records import AttemptRecord, RequestRecord, generate_id

ROOT = Path(__file__).parent.parent


class Workspace:
    def __init__(self, directory):
        self.directory = directory
        self.path = directory / "warehouse.duckdb"

    def write(self, file_name, text):
        file_path = self.directory / file_name
        file_path.parent.mkdir(parents=True, exist_ok=True)
        file_path.write_text(textwrap.dedent(text), encoding="utf-8")
        return file_path

    def run(self, *args, code=0, env=None, input=None):
        """Run a command and return its output. A traceback fails the test."""
        with chdir(self.directory):
            result = CliRunner().invoke(
                main,
                [str(arg) for arg in args],
                env={"STORYPROBE_DB": None} | (env or {}),
                input=input,
                catch_exceptions=False,
            )
        assert result.exit_code == code, result.output
        return result.output

    def sql(self, query):
        with warehouse.open_read_only(self.path) as db:
            return db.execute(query).fetchall()

    def frame(self, query):
        with warehouse.open_read_only(self.path) as db:
            return db.execute(query).df()

    def store(self, plan, responses):
        """Journal (request, OpenAI-style body) pairs as if they had been collected."""
        with open_journal(self.path, plan.study.name) as journal:
            with warehouse.open_read_only(self.path) as db:
                plans.store_plan(db, journal, plan)
            for request, body in responses:
                journal.append(RequestRecord.from_request(request))
                journal.append(AttemptRecord(generate_id(), request.id, body))


def chat_body(text, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return json.dumps({"model": "some-model", "choices": [choice]})
