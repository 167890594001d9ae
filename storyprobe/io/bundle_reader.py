"""Imports a bundle. Validates each row, because an invalid `raw` row fails every build."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import MAXYEAR, datetime
from functools import reduce
from operator import getitem
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from duckdb import DuckDBPyConnection, InvalidInputException
from pydantic import ValidationError

from storyprobe.io.bundle_writer import ROWS_FILE_NAME, BundleSpec
from storyprobe.io.importing import Importer, ImportJob
from storyprobe.text_files import MB
from storyprobe_collectors.config.study import STUDY_NAME_PATTERN
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import TASK_TERM, Document, format_model_term, hash_content
from storyprobe_collectors.storage import consistency, plans, raw
from storyprobe_collectors.storage.records import ArmRecord, DocumentRecord, PlanRecord
from storyprobe_collectors.storage.sql import fetch_column, fetch_value

MAX_LINE_BYTES = 256 * MB
REQUIRED_KEYS = ["seed", "models", "min_valid_share", "prompt_files"]
# For each table, a predicate that is true of a malformed row or a dangling reference.
INVALID_ROW_PREDICATES = {
    "plans": """document_id not in (select document_id from raw.documents) or exists (
        from unnest(arms) as listed(arm)
        where not coalesce(arm.units >= 0, false)
            or arm.arm_id not in (select arm_id from raw.arms as a where a.study = plans.study))""",
    "arms": "study not in (select study from raw.plans)",
    "requests": """arm_id not in (select arm_id from raw.arms)
        or request_id != arm_id || '-' || unit or not json_valid(inputs)""",
    "intents": "request_id not in (select request_id from raw.requests)",
    "attempts": "request_id not in (select request_id from raw.requests)",
    "batch_events": "study not in (select study from raw.plans)",
}


@dataclass(frozen=True)
class BundleImporter(Importer):
    specs_by_task: Mapping[str, BundleSpec]

    @staticmethod
    def matches_file(path: Path) -> bool:
        return path.suffix.lower() == ".zip"

    def import_file(self, job: ImportJob) -> str:
        db = job.transaction.db
        initial_counts = {t: fetch_value(db, f"select count(*) from raw.{t}") for t in raw.TABLES}
        known_plan_ids = fetch_column(db, "select plan_id from raw.plans")
        try:
            latest_plans = self._load_rows(db, job.path)
            self._check_references(db, initial_counts, latest_plans)
        except (ValueError, BadZipFile, zlib.error, EOFError, InvalidInputException) as error:
            raise UserError(f"{job.path} is corrupt: {error}. Nothing was imported.") from None
        if job.study_name and set(latest_plans) != {job.study_name}:
            raise UserError(
                f"{job.path} contains {', '.join(map(repr, latest_plans))}, not {job.study_name!r}."
                " Ids include the study name: omit --study, or use another warehouse."
            )
        for study, plan in latest_plans.items():
            # A new plan from the sender takes effect, regardless of clock skew.
            current_plan = plans.get_current_plan(db, study)
            if current_plan and plan.plan_id not in [*known_plan_ids, current_plan.plan_id]:
                plans.append_plan(db, job.transaction, plan)
                job.transaction.flush()
            try:
                consistency.check_stored_plan(db, study)
            except UserError as error:
                raise UserError(f"{job.path} conflicts with this warehouse. {error}") from None
        attempt_count = fetch_value(db, "select count(*) from raw.attempts")
        return f"{attempt_count - initial_counts['attempts']:,} new attempts."

    def _load_rows(self, db: DuckDBPyConnection, path: Path) -> dict[str, PlanRecord]:
        """Insert every row, and return each study's latest plan in the bundle."""
        plan_records = []
        line_number = 0
        for chunk in _read_chunks(path):
            if not chunk.endswith(b"\n") or raw.load_lines(db, chunk):
                raise ValueError(f"{ROWS_FILE_NAME} has an incomplete row after line {line_number}")
            for line in chunk.split(b"\n")[:-1]:
                line_number += 1
                table = line[2 : line.index(b'"', 2)].decode()
                try:
                    if table == "documents":
                        _check_document(DocumentRecord(**json.loads(line)[table]))
                    elif table == "arms":
                        _check_arm(ArmRecord(**json.loads(line)[table]))
                    elif table == "plans":
                        plan_records.append(PlanRecord(**json.loads(line)[table]))
                        self._check_plan(plan_records[-1])
                except (ValueError, KeyError, TypeError) as error:
                    cause = f"{error} is missing" if isinstance(error, KeyError) else error
                    location = f"{ROWS_FILE_NAME}, line {line_number} ({table})"
                    raise ValueError(f"{location}: {cause}") from None
        if not plan_records:
            raise ValueError(f"{ROWS_FILE_NAME} contains no study: expected a `plans` row")
        return {plan.study: plan for plan in sorted(plan_records, key=_parse_plan_time)}

    def _check_plan(self, plan: PlanRecord) -> None:
        definition = plan.parse_definition()
        if not re.fullmatch(STUDY_NAME_PATTERN, plan.study):
            raise ValueError(f"study name {plan.study!r} must match {STUDY_NAME_PATTERN}")
        if plan.task not in self.specs_by_task:
            raise ValueError(f"this release has no task {plan.task!r}")
        if (definition["name"], definition["task"]) != (plan.study, plan.task):
            raise ValueError(f"the definition must have name={plan.study!r}, task={plan.task!r}")
        if _parse_plan_time(plan).year == MAXYEAR:
            raise ValueError(f"planned_at={plan.planned_at!r} must be before the year {MAXYEAR}")
        spec = self.specs_by_task[plan.task]
        for dotted_key in (*REQUIRED_KEYS, *spec.required_keys):
            reduce(getitem, dotted_key.split("."), definition)  # Raises KeyError for a missing key.
        settings = {k: v for k, v in definition.items() if k in spec.config_class.model_fields}
        try:
            spec.config_class.model_validate(settings)
        except ValidationError as error:
            # Only types are checked, because a validation rule may be newer than the bundle.
            for detail in error.errors():
                if detail["type"] != "value_error" and detail["input"] != "imported":
                    key = ".".join(map(str, detail["loc"]))
                    raise ValueError(f"{key}: {detail['msg']}") from None

    def _check_references(
        self,
        db: DuckDBPyConnection,
        initial_counts: dict[str, int],
        latest_plans: dict[str, PlanRecord],
    ) -> None:
        for table, predicate in INVALID_ROW_PREDICATES.items():
            sql = f"from raw.{table} where rowid >= {initial_counts[table]} and ({predicate})"
            for row_id in fetch_column(db, f"{sql} limit 1"):
                raise ValueError(f"{row_id!r} in {table} is malformed, or refers to a missing row")
        for study, plan in latest_plans.items():
            for message, query in self.specs_by_task[plan.task].integrity_queries.items():
                if fetch_column(db, f"{query} limit 1", study=study):
                    raise ValueError(f"{message} (study {study!r})")


def _read_chunks(path: Path) -> Iterator[bytes]:
    with ZipFile(path) as bundle:
        if ROWS_FILE_NAME not in bundle.namelist():
            raise UserError(f"{path} has no {ROWS_FILE_NAME}: not a bundle, or a newer format.")
        with bundle.open(ROWS_FILE_NAME) as file:
            while chunk := file.read(8 * MB):
                yield chunk + file.readline(MAX_LINE_BYTES)


def _parse_plan_time(plan: PlanRecord) -> datetime:
    return datetime.fromisoformat(plan.planned_at).replace(tzinfo=None)


def _check_document(record: DocumentRecord) -> None:
    if Document(record.kind, record.content).id != record.document_id:
        raise ValueError(f"document {record.document_id!r:.40} was edited: content hash mismatch")


def _check_arm(arm: ArmRecord) -> None:
    factors, terms, settings = map(json.loads, (arm.factors, arm.terms, arm.settings))
    json.loads(arm.response_schema or "{}")  # Raises ValueError for malformed JSON.
    if (
        arm.arm_id != hash_content(arm.study, factors, terms)
        or arm.prompt_id != hash_content(arm.system_prompt, arm.template)
        or arm.task != terms[TASK_TERM]
        or arm.provider != settings["provider"]
        or settings != terms[format_model_term(arm.model)]
    ):
        raise ValueError(f"the design or prompt of arm {arm.arm_id!r} was edited: hash mismatch")
