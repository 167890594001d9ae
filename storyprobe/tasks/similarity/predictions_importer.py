"""Stores another system's predictions as an arm's responses, for scoring in SQL."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, ZipInfo, is_zipfile

import click
from duckdb import DuckDBPyConnection

from storyprobe.io.importing import ImportedResponse, Importer, ImportJob, build_chat_body
from storyprobe.io.rows import Row, has_columns
from storyprobe.io.table_reader import normalize_column_name
from storyprobe.tasks.similarity.config import SimilarityConfig
from storyprobe.tasks.similarity.dataset import (
    ID_KEYS,
    LABEL_COLUMN,
    MAX_FILE_MB,
    TEXT_COLUMNS,
    parse_label,
    stream_table,
)
from storyprobe.tasks.similarity.plan import SimilarityPlan
from storyprobe.tasks.similarity.schemas import build_schema
from storyprobe.tasks.similarity.text_normalization import normalize_text, query_documents
from storyprobe.text_files import MB
from storyprobe_collectors.config.model import ImportedModelConfig, ModelConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import StudyIdentity, hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, Request
from storyprobe_collectors.storage import plans
from storyprobe_collectors.storage.records import PlanRecord
from storyprobe_collectors.storage.sql import fetch_rows

TRACK_A_FILE = "track_a.jsonl"
ID_PATTERN = re.compile(r"(.*[\W_])?id", re.IGNORECASE)
PREDICTION_PATTERN = re.compile(r"(.*[\W_])?(pred(ict\w*|s)?|guess|verdict)(\b|_)", re.IGNORECASE)


@dataclass(frozen=True)
class PredictionsImporter(Importer):
    options = (
        click.Option(["--system"], help="For predictions: system name. Default: file name stem."),
    )
    # Rows are paired by position, so they must be checked against the current data file.
    rereads_study_file = True
    system: str | None

    @staticmethod
    def matches_file(path: Path) -> bool:
        if not is_zipfile(path) or path.suffix.lower() != ".zip":
            return has_columns([LABEL_COLUMN], path)
        try:
            with ZipFile(path) as archive:
                return bool(_find_members(archive, "track_"))
        except BadZipFile:
            return False

    def import_file(self, job: ImportJob) -> str:
        db = job.transaction.db
        rows, is_simulated = _read_predictions(job.path)
        system = (self.system or job.path.stem).strip()
        if not 0 < len(system) <= 200 or "+" in system:
            raise UserError(f"--system {system!r}: expected 1 to 200 characters, excluding '+'.")
        model = ImportedModelConfig(name=system, provider="imported")
        plan = _resolve_plan(job, model)
        if is_simulated and not plan.is_synthetic:
            raise UserError(f"{job.path}: verdicts are simulated, but {plan.study} uses real data.")
        [(_, dataset_json)] = query_documents(db, [plan.document_id]).fetchall()
        triples = json.loads(dataset_json)["triples"]
        if len(rows) != len(triples):
            hint = "Provide one row per triple, in data file order, with NA for a missing verdict."
            if plan.parse_definition().get("limit") == len(triples) < len(rows):
                hint = f"Remove `limit`, or import only the first {len(triples):,} rows."
            raise UserError(f"{job.path}: expected {len(triples)} rows, got {len(rows)}. {hint}")
        _check_row_order(db, rows, triples)
        sql = "from raw.arms where study = $study and model = $model and provider != 'imported'"
        if fetch_rows(db, sql, study=plan.study, model=system):
            raise UserError(f"--system {system!r} conflicts with a model name in {plan.study}.")
        study = StudyIdentity(plan.study, plan.task, plan.is_synthetic)
        arm = Arm(study, model, {"step": "imported"}, schema=build_schema("no_monologue"))
        keyed_rows = [(t["key"], row) for t, row in zip(triples, rows, strict=True) if t["key"]]
        responses = _build_responses(keyed_rows, arm)
        new_count = job.store_responses(responses, job.store_arms(plan.study, [arm]))
        summary = (
            f"{new_count:,} new verdicts of {system!r}, paired by position with the"
            f" {len(triples):,} triples of {plan.study}."
        )
        if blank_count := sum(parse_label(row) is None for _, row in keyed_rows):
            summary += f" Rows without a verdict, scored as incorrect: {blank_count:,}."
        return summary


def _resolve_plan(job: ImportJob, model: ModelConfig) -> PlanRecord:
    """Return the current plan, after storing the study file's plan if the two differ."""
    db = job.transaction.db
    if not (study_name := job.study_name):
        raise UserError(f"{job.path}: --study is required to import predictions.")
    if isinstance(job.config, SimilarityConfig):
        study = job.config
        declared_models = [m.model_dump(exclude_unset=True) for m in study.models]
        stored_plan = plans.get_current_plan(db, study_name)
        is_collected = stored_plan and not plans.is_imported_study(db, study_name)
        if declared_models == [{"name": "simulated"}] and not is_collected:
            # The study only scores other systems, so its default model must not mark it simulated.
            study = study.model_copy(update={"models": [model]})
        plan = SimilarityPlan.create(study).apply_stored_data(db)
        if not plans.is_current_plan(db, plan, compare_sizes=False):
            plans.store_plan(db, job.transaction, plan)
            job.transaction.flush()
    record = plans.get_current_plan(db, study_name)
    if not record or record.task != "similarity" or study_name not in plans.list_studies(db):
        raise UserError(f"--study: similarity study {study_name!r} not found. Pass its study file.")
    return record


def _build_responses(keyed_rows: list[tuple[str, Row]], arm: Arm) -> Iterator[ImportedResponse]:
    key_counts = Counter[str]()
    for key, row in keyed_rows:
        key_counts[key] += 1
        request = Request(arm, f"{key}_{key_counts[key]}", "")
        verdict = parse_label(row)
        body = build_chat_body(json.dumps({"closer": verdict.lower()}) if verdict else "")
        conflict_message = (
            f"{row.location}: {arm.model.name!r} already has another verdict on this triple."
            " To import conflicting predictions, pass a new --system name."
        )
        yield ImportedResponse(request, body, hash_content(body), conflict_message)


def _check_row_order(db: DuckDBPyConnection, rows: list[Row], triples: list[JsonObject]) -> None:
    """Rows are paired by position, so every column that identifies a triple must match it."""
    texts: dict[str, str] = {}
    if any(row.values[column] is not None for row in rows for column in TEXT_COLUMNS):
        story_ids = [triple[key] for triple in triples for key in ID_KEYS if triple[key]]
        texts = dict(query_documents(db, story_ids).fetchall())
    for row_number, (row, triple) in enumerate(zip(rows, triples, strict=True), 1):
        for column in _find_mismatched_columns(row, row_number, triple, texts):
            message = f"{column} does not match the study's triple {row_number:,}"
            raise row.build_error(f"{message}. The rows must be in the data file's order.")


def _find_mismatched_columns(
    row: Row, row_number: int, triple: JsonObject, texts: dict[str, str]
) -> Iterator[str]:
    for column, key in zip(TEXT_COLUMNS, ID_KEYS, strict=True):
        if row.values[column] is None or not triple[key]:
            continue
        if normalize_text(row.get_text(column)) != normalize_text(texts[triple[key]]):
            yield column
    if row.parse_positive_integer("triple_row") not in (None, row_number):
        yield "triple_row"
    stored_values = {normalize_column_name(k): v for k, v in triple.get("columns", {}).items()}
    for column, value in row.others.items():
        is_id = value is not None and ID_PATTERN.fullmatch(column.strip())
        if is_id and stored_values.get(normalize_column_name(column)) not in (None, str(value)):
            yield column


def _read_predictions(path: Path) -> tuple[list[Row], bool]:
    """Return the rows of a table or a submission zip, and whether they are marked as simulated."""
    is_zip = path.suffix.lower() == ".zip"
    rows, zip_comment = _read_zip(path) if is_zip else (_read_table(path), b"")
    is_simulated = any(r.parse_boolean("is_synthetic", r.values["is_synthetic"]) for r in rows)
    for column in filter(PREDICTION_PATTERN.match, rows[0].others):
        raise UserError(
            f"{path}: ambiguous prediction column: {column!r} or {LABEL_COLUMN}, which may contain"
            f" the gold labels. Store the predictions in {LABEL_COLUMN} and remove {column!r}."
        )
    if {parse_label(row) for row in rows} == {None}:
        raise UserError(f"{path}: {LABEL_COLUMN} is empty in every row.")
    return rows, is_simulated or b"SIMULATED" in zip_comment


def _read_table(path: Path) -> list[Row]:
    return list(stream_table(path, [LABEL_COLUMN], [*TEXT_COLUMNS, "triple_row", "is_synthetic"]))


def _find_members(archive: ZipFile, prefix: str) -> list[ZipInfo]:
    return [m for m in archive.infolist() if PurePosixPath(m.filename).name.startswith(prefix)]


def _read_zip(path: Path) -> tuple[list[Row], bytes]:
    try:
        with ZipFile(path) as archive:
            members = _find_members(archive, TRACK_A_FILE)
            if len(members) != 1:
                raise UserError(f"{path}: expected 1 {TRACK_A_FILE} member, got {len(members)}.")
            if (size := members[0].file_size) > MAX_FILE_MB * MB:
                raise UserError(f"{path}: {TRACK_A_FILE} is {size:,} bytes (max {MAX_FILE_MB} MB).")
            content = archive.read(members[0])
    except (BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise UserError(f"{path}: cannot read the zip archive ({error}).") from None
    with TemporaryDirectory() as directory:
        temporary_path = Path(directory, TRACK_A_FILE)
        temporary_path.write_bytes(content)
        # Messages must name the zip, not the temporary copy.
        path_replacement = (str(temporary_path), f"{path}, {TRACK_A_FILE}")
        try:
            rows = _read_table(temporary_path)
        except UserError as error:
            raise UserError(str(error).replace(*path_replacement)) from None
    rows = [row._replace(location=row.location.replace(*path_replacement)) for row in rows]
    return rows, archive.comment
