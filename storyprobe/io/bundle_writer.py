"""Writes a bundle: a zip of one study's raw rows and the files that define the study."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import tomli_w
from duckdb import DuckDBPyConnection

from storyprobe.config.study import TaskConfig
from storyprobe.io.exporting import Exporter
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.storage import plans, raw
from storyprobe_collectors.storage.journal import FORMAT_VERSION
from storyprobe_collectors.storage.sql import fetch_value

ROWS_FILE_NAME = f"raw.v{FORMAT_VERSION}.jsonl"
REQUEST_FILTER = """request_id in (
    select request_id from raw.requests inner join raw.arms using (arm_id) where study = $study)"""
STUDY_FILTERS = {
    "documents": "document_id in (select document_id from study_documents where study = $study)",
    **dict.fromkeys(["requests", "intents", "attempts"], REQUEST_FILTER),
}


@dataclass(frozen=True)
class BundleSpec:
    """A task's part of a bundle. Each query takes the parameter `$study`."""

    config_class: type[TaskConfig]
    # For each study key that names a table, the query that reproduces the table.
    table_queries: Mapping[str, str] = field(default_factory=dict)
    # The dotted keys that the definitions of every release contain.
    required_keys: Sequence[str] = ()
    # For each error that imported rows can have, a query over `raw` that returns such rows.
    integrity_queries: Mapping[str, str] = field(default_factory=dict)
    # Returns additional file contents by name, and writes their paths into the definition.
    attach_files: Callable[[DuckDBPyConnection, JsonObject], Mapping[str, str]] | None = None


@dataclass(frozen=True)
class BundleExporter(Exporter):
    file_name = "{}.zip"
    overwrites = True
    spec: BundleSpec

    def write_file(self, db: DuckDBPyConnection, study: str, path: Path) -> str:
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as bundle:
            with bundle.open(ROWS_FILE_NAME, "w", force_zip64=True) as file:
                for table in raw.TABLES:
                    predicate = STUDY_FILTERS.get(table, "study = $study")
                    query = f"select record as {table} from raw.{table} as record where {predicate}"
                    _write_json_lines(db, query, study, file)
            self._write_study_files(db, study, bundle)
        return ""

    def _write_study_files(self, db: DuckDBPyConnection, study: str, bundle: ZipFile) -> None:
        definition = json.loads(
            fetch_value(db, "select definition from studies where study = $study", study=study)
        )
        for name, text in definition.pop("prompt_files").items():
            bundle.writestr(f"prompts/{name}", text)
            definition["prompts"] = "prompts"
        for key in filter(definition.get, self.spec.table_queries):
            with bundle.open(f"{key}.jsonl", "w", force_zip64=True) as file:
                byte_count = _write_json_lines(db, self.spec.table_queries[key], study, file)
            definition[key] = f"{key}.jsonl" if byte_count else None
        if self.spec.attach_files:
            for name, text in self.spec.attach_files(db, definition).items():
                bundle.writestr(name, text)
        # An imported study's design is in its rows, and it cannot be collected.
        if plans.is_imported_study(db, study):
            definition |= {"models": None, "instructions": None, "prompts": None}
        settings = {k: v for k, v in definition.items() if k in self.spec.config_class.model_fields}
        bundle.writestr("study.toml", tomli_w.dumps(_drop_nulls(settings)))


def _write_json_lines(db: DuckDBPyConnection, query: str, study: str, file: IO[bytes]) -> int:
    """Return the byte count. A row with one JSON column named `line` is written unchanged."""
    cursor = db.execute(f"select to_json(line) from ({query}) as line", {"study": study})
    byte_count = 0
    while rows := cursor.fetchmany(1000):
        byte_count += file.write("".join(f"{line}\n" for (line,) in rows).encode())
    return byte_count


def _drop_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _drop_nulls(item) for key, item in value.items() if item is not None}
    return [_drop_nulls(item) for item in value] if isinstance(value, list) else value
