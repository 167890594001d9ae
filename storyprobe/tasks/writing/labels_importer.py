"""Imports the labels of a completed sheet.

`raw` stores a sheet's rows with their sampling probabilities. The file has only a code for each
row, so that it reveals no writer, condition or verdict.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
from duckdb import DuckDBPyConnection

from storyprobe.io.importing import Importer, ImportJob
from storyprobe.io.rows import Row, has_columns, read_rows
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.storage import plans
from storyprobe_collectors.storage.sql import fetch_rows

REQUIRED_COLUMNS = ["check", "holds"]


class Label(NamedTuple):
    row: Row
    holds: bool


class SheetRow(NamedTuple):
    study: str
    sheet_id: str
    row_number: int
    # The story key and constraint id, which are the same on every sheet.
    check_key: tuple[str, str]


def format_check_code(sheet_id: str, row_number: int) -> str:
    """Prefix a letter, so that spreadsheets do not parse the code as a number or a date."""
    return f"c{sheet_id[:8]}-{row_number}"


def read_labels(path: Path) -> dict[str, Label]:
    """Return the labels by check code, skipping rows where `holds` is blank."""
    labels: dict[str, Label] = {}
    for row in read_rows(path, REQUIRED_COLUMNS, max_mb=500):
        holds = row.parse_boolean("holds", row.values["holds"])
        if holds is None:
            continue
        first_label = labels.setdefault(row.get_text("check").lower(), Label(row, holds))
        if first_label.holds != holds:
            raise row.build_error(f"{holds=} conflicts with the row at {first_label.row.location}.")
    if not labels:
        raise UserError(f"{path}: column `holds` is empty in every row; expected yes or no.")
    return labels


@dataclass(frozen=True)
class LabelsImporter(Importer):
    options = (click.Option(["--labeller"], help="For labels: annotator. Default: person."),)
    labeller: str | None

    @staticmethod
    def matches_file(path: Path) -> bool:
        return has_columns(REQUIRED_COLUMNS, path)

    def import_file(self, job: ImportJob) -> str:
        labels = read_labels(job.path)
        labeller = self.labeller or "person"
        sheet_rows = _load_sheet_rows(job.transaction.db, job.study_name)
        documents = _load_documents(job.transaction.db, "labels").values()
        revisions = sorted(documents, key=lambda revision: revision["revision"])
        current_labels = {}
        for revision in revisions:
            for label in revision["labels"]:
                code = format_check_code(label["sheet_id"], label["sheet_row"])
                if revision["labeller"] == labeller and code in sheet_rows:
                    current_labels[sheet_rows[code].check_key] = label["holds"]
        updates_by_study = defaultdict(list)
        new_count = changed_count = 0
        for code, (row, holds) in labels.items():
            if code not in sheet_rows:
                scope = job.study_name or "this warehouse"
                raise row.build_error(f"check {code[:40]!r} not found in any sheet of {scope}.")
            study, sheet_id, row_number, check_key = sheet_rows[code]
            if current_labels.get(check_key) != holds:
                record = {"sheet_id": sheet_id, "sheet_row": row_number, "holds": holds}
                updates_by_study[study].append(record)
                new_count += check_key not in current_labels
                changed_count += check_key in current_labels
        next_revision = revisions[-1]["revision"] + 1 if revisions else 1
        for study, records in updates_by_study.items():
            header = {"study": study, "labeller": labeller, "revision": next_revision}
            document = Document("labels", json.dumps(header | {"labels": records}))
            plans.store_documents_and_arms(job.transaction, [document])
        hint = f"; {changed_count:,} stored labels updated. Pass --labeller to add an annotator"
        return f"{new_count:,} new labels by {labeller}{hint if changed_count else ''}."


def _load_sheet_rows(db: DuckDBPyConnection, study: str | None) -> dict[str, SheetRow]:
    return {
        format_check_code(sheet_id, row_number): SheetRow(
            sheet["study"], sheet_id, row_number, (row["story_key"], row["constraint_id"])
        )
        for sheet_id, sheet in _load_documents(db, "sheet").items()
        if study in (None, sheet["study"])
        for row_number, row in enumerate(sheet["rows"], 1)
    }


def _load_documents(db: DuckDBPyConnection, kind: str) -> dict[str, JsonObject]:
    sql = "select document_id, content from raw.documents where kind = $kind"
    return {document_id: json.loads(text) for document_id, text in fetch_rows(db, sql, kind=kind)}
