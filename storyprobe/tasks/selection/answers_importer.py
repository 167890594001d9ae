"""Imports externally collected model responses, one row per run."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from storyprobe.io.importing import Importer, ImportJob
from storyprobe.io.library import Library
from storyprobe.io.rows import Row, check_spelling, has_columns, read_rows
from storyprobe.paths import SEED_DIRECTORY
from storyprobe.tasks.selection import run_import
from storyprobe_collectors.errors import suggest_closest

REQUIRED_COLUMNS = ["model", "instruction", "condition", "answer"]
OPTIONAL_COLUMNS = ["study", "element", "stage", "replication", "finish_reason", "order"]
# These values are hashed into attempt ids, so changing one would break a repeated import.
STORED_FINISH_REASONS = {"complete": "stop", "truncated": "length", "refused": "content_filter"}


@dataclass(frozen=True)
class AnswersImporter(Importer):
    @staticmethod
    def matches_file(path: Path) -> bool:
        return has_columns(REQUIRED_COLUMNS, path)

    def import_file(self, job: ImportJob) -> str:
        default_study = run_import.get_study_name(job)
        rows_by_study = defaultdict(list)
        for row in read_rows(job.path, REQUIRED_COLUMNS, OPTIONAL_COLUMNS, max_mb=1_000):
            study_name = str(row.values["study"] or default_study)
            if job.study_name and study_name != default_study:
                raise row.build_error(f"study is {study_name!r}, but --study is {default_study!r}.")
            rows_by_study[study_name].append(row)
        finish_reasons = _read_finish_reasons()
        new_run_count = 0
        for study_name, rows in rows_by_study.items():
            check_spelling(rows, "model")
            destination = run_import.RunDestination(job, study_name)
            runs = [_parse_run(row, destination.library, finish_reasons) for row in rows]
            new_run_count += destination.store_runs(runs)
        existing_count = sum(map(len, rows_by_study.values())) - new_run_count
        suffix = f" {existing_count:,} rows were already imported." if existing_count else ""
        return f"{new_run_count:,} new attempts.{suffix}"


def _parse_run(
    row: Row, library: Library, finish_reasons: dict[str, str]
) -> run_import.ImportedRun:
    condition = run_import.parse_condition(row, row.get_text("condition"))
    element = None
    if condition.startswith("1"):
        element = run_import.parse_element(row, row.get_text("element"), library)
    stage = row.parse_positive_integer("stage") or 1
    if stage != 1 and (stage, condition) != (2, "2-2"):
        raise row.build_error(f"stage must be 1, or 2 in condition 2-2: {stage=}, {condition=}.")
    finish_reason = str(row.values["finish_reason"] or "stop").lower()
    if finish_reason not in finish_reasons:
        hint = suggest_closest(finish_reason, finish_reasons)
        raise row.build_error(f"unknown finish_reason {finish_reason!r}. {hint}")
    instruction = row.get_text("instruction").lower()
    cell = run_import.Cell(row.get_text("model"), instruction, condition, element, stage)
    answer = row.values["answer"] or ""
    order_value = row.values["order"] or []
    ordered_ids = order_value if isinstance(order_value, list) else str(order_value).split("|")
    return run_import.ImportedRun(
        row,
        cell,
        text=answer if isinstance(answer, str) else json.dumps(answer, default=str),
        finish_reason=finish_reasons[finish_reason],
        display_order=list(map(str, ordered_ids)),
        replication=row.parse_positive_integer("replication"),
    )


def _read_finish_reasons() -> dict[str, str]:
    """Map every provider's finish reasons to their stored values."""
    rows = read_rows(SEED_DIRECTORY / "finish_reasons.csv", ["finish_reason", "outcome"], max_mb=1)
    return {
        row.get_text("finish_reason"): STORED_FINISH_REASONS.get(row.get_text("outcome"), "other")
        for row in rows
    }
