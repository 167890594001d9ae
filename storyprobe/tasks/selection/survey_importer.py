"""Imports participants' picks from a survey exported by Qualtrics, Google Forms or a script."""

import hashlib
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
from unicodedata import normalize

import click

from storyprobe.io.importing import Importer, ImportJob
from storyprobe.io.library import Library
from storyprobe.io.rows import Row, read_normalized_columns, read_rows
from storyprobe.io.table_reader import normalize_column_name
from storyprobe.tasks.selection import run_import
from storyprobe.tasks.selection.config import Condition
from storyprobe.tasks.selection.design import Design
from storyprobe.tasks.selection.run_import import Cell, ImportedRun
from storyprobe.tasks.selection.survey_picks import Pick, PickParser, get_cell_text, is_checked
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.sql import fetch_rows

MAX_FILE_MB = 200
PARTICIPANT_NOUNS = ("participant", "respondent", "subject", "person")
ID_KEYS = [noun + suffix for noun in PARTICIPANT_NOUNS for suffix in ("", "id")]
ID_KEYS += ["responseid", "prolificpid", "workerid"]
SELECTED_KEYS = [a + b for a in ("", "is", "was") for b in ("selected", "picked", "chosen")]
# Qualtrics' `Status` of a preview, a test or spam, as a label and as a code.
EXCLUDED_STATUSES = {"survey preview", "survey test", "spam", "preview spam", "imported spam"}
EXCLUDED_STATUSES |= {"1", "2", "8", "9", "12", "17"}
# All runs of a participant share one replication number, so that they can be paired.
REPLICATIONS_QUERY = """select inputs ->> 'participant', unit::integer
from raw.requests inner join raw.arms using (arm_id)
where study = $study and model = $model and (factors ->> 'is_person') = 'true'"""


class Survey:
    """A parsed survey export. Participants are keyed by hashed id, or else by row number."""

    def __init__(self, path: Path, library: Library, options: SurveyImporter) -> None:
        self._path = path
        self._library = library
        rows = read_rows(path, [], max_mb=MAX_FILE_MB)
        column_names = dict.fromkeys(name for row in rows for name in row.others)
        self._columns = {normalize_column_name(name): name for name in reversed(column_names)}
        id_keys = [normalize_column_name(options.participant)] if options.participant else ID_KEYS
        self._id_column = self._find_column(id_keys)
        if options.participant and not self._id_column:
            raise UserError(f"{path}: --participant column {options.participant!r} not found.")
        header_count = self._count_extra_header_rows(rows)
        questions = {
            name: get_cell_text(rows[0], name) if header_count else ""
            for name in column_names
            if name != self._id_column
        }
        self._rows = [row for row in rows[header_count:] if not self._is_excluded(row)]
        self.excluded_count = len(rows) - header_count - len(self._rows)
        if not self._rows:
            raise UserError(f"{path}: no responses ({self.excluded_count} previews or tests).")
        self.parser = PickParser(library, questions)
        self.parser.detect_columns(path, self._rows, options.picks)
        self.participants: set[str] = set()

    def parse_runs(self, model: str, instruction: str, condition: str | None) -> list[ImportedRun]:
        row_picks = [self._parse_picks(row) for row in self._rows]
        if row_picks[0] and not any(pick.constraint for pick in row_picks[0]):
            raise self._rows[0].build_error(
                f"the first response matches no constraint: {row_picks[0][0].text[:40]!r}. Delete"
                " the row if it is a second header, or else move it below a row with a valid pick."
            )
        is_long_format = all(len(picks) < 2 for picks in row_picks)
        if is_long_format and not self._id_column:
            raise UserError(f"{self._path}: one pick per row requires a --participant column.")
        column_elements = _infer_column_elements(row_picks)
        first_rows: dict[tuple[str, Cell], Row] = {}
        responses = defaultdict(list)
        for row_number, (row, picks) in enumerate(zip(self._rows, row_picks, strict=True), 1):
            participant = self._identify_participant(row, row_number)
            self.participants.add(participant)
            row_instruction = self._get_field(row, "instruction").lower() or instruction
            row_condition = condition or self._get_field(row, "condition") or "2-2"
            reason = self._get_field(row, "reason") if is_long_format else ""
            for pick in picks:
                cell = Cell(model, row_instruction, run_import.parse_condition(row, row_condition))
                if cell.condition.startswith("1"):
                    cell = cell._replace(element=self._get_element(row, pick, column_elements))
                first_row = first_rows.setdefault((participant, cell), row)
                if first_row is not row and not is_long_format:
                    raise row.build_error(f"duplicate participant, first at {first_row.location}.")
                item = {"constraint": pick.text} | ({"reason": reason} if reason else {})
                responses[participant, cell].append(item)
        if not responses:
            raise UserError(f"{self._path}: no picks in any of the {len(self._rows)} rows.")
        pick_sets = {frozenset(pick["constraint"] for pick in r) for r in responses.values()}
        if is_long_format and len(self.participants) > 2 and len(pick_sets) == 1:
            raise UserError(
                f"{self._path}: all participants have the same picks. If the rows list all offered"
                " constraints, rename the column that marks the picks to `selected`."
            )
        return [self._build_run(row, *key, responses[key]) for key, row in first_rows.items()]

    def _find_column(self, keys: list[str]) -> str | None:
        return next((self._columns[key] for key in keys if key in self._columns), None)

    def _get_field(self, row: Row, key: str) -> str:
        return get_cell_text(row, self._columns.get(key))

    def _count_extra_header_rows(self, rows: list[Row]) -> int:
        """Count Qualtrics' extra header rows: the question texts and, in CSV, the import ids."""
        for row_number, row in enumerate(rows[:2], 1):
            if any(str(cell).startswith('{"ImportId"') for cell in row.others.values()):
                return row_number
        keys = ("responseid", "startdate")
        return int(any(normalize_column_name(self._get_field(rows[0], key)) == key for key in keys))

    def _is_excluded(self, row: Row) -> bool:
        is_qualtrics = "responseid" in self._columns
        return is_qualtrics and self._get_field(row, "status").lower() in EXCLUDED_STATUSES

    def _parse_picks(self, row: Row) -> list[Pick]:
        """Return the picks in `row`, or `[]` if a column in `SELECTED_KEYS` is unchecked."""
        column = self._find_column(SELECTED_KEYS)
        is_selected = not column or column in self.parser.columns or is_checked(row, column)
        return self.parser.parse_picks(row) if is_selected else []

    def _identify_participant(self, row: Row, row_number: int) -> str:
        if not self._id_column:
            return f"row {row_number}"
        if not (raw_id := get_cell_text(row, self._id_column)):
            raise row.build_error(f"{self._id_column} is empty.")
        return hashlib.sha256(normalize("NFKC", raw_id).casefold().encode()).hexdigest()[:16]

    def _get_element(self, row: Row, pick: Pick, column_elements: dict[str, str]) -> str:
        if name := self._get_field(row, "element"):
            return run_import.parse_element(row, name, self._library)
        element = pick.constraint.element if pick.constraint else column_elements.get(pick.column)
        if not element:
            raise row.build_error(f"unknown pick {pick.text[:60]!r} requires an `element` column.")
        return element

    def _build_run(
        self, row: Row, participant: str, cell: Cell, response: list[dict[str, str]]
    ) -> ImportedRun:
        options = [c for c in self._library.constraints if cell.element in (None, c.element)]
        display_order = self.parser.parse_display_order(row, options)
        is_unfinished = self._get_field(row, "finished").lower() in ("0", "false")
        finish_reason = "length" if is_unfinished else "stop"
        text = json.dumps(response, ensure_ascii=False)
        return ImportedRun(row, cell, text, finish_reason, display_order, participant=participant)


@dataclass(frozen=True)
class SurveyImporter(Importer):
    options = (
        click.Option(["--name"], help="For a survey: the name of this group. Default: people."),
        click.Option(
            ["--condition"],
            type=click.Choice(get_args(Condition)),
            help="For a survey: the condition. Default: its `condition` column, or else 2-2.",
        ),
        click.Option(["--participant"], help="For a survey: the participant id column."),
        click.Option(["--picks"], multiple=True, help="For a survey: a pick column, such as Q1*."),
    )
    name: str | None
    condition: str | None
    participant: str | None
    picks: tuple[str, ...]

    @staticmethod
    def matches_file(path: Path) -> bool:
        return not read_normalized_columns(path, [], MAX_FILE_MB).isdisjoint(
            [*ID_KEYS, "timestamp"]
        )

    def import_file(self, job: ImportJob) -> str:
        destination = run_import.RunDestination(job, run_import.get_study_name(job))
        study = destination.study
        survey = Survey(job.path, destination.library, self)
        group_name = self.name or "people"
        instruction = "basic" if "basic" in study.instructions else study.instructions[0]
        runs = survey.parse_runs(group_name, instruction, self.condition)
        _check_pick_counts(job.path, destination.build_design(runs), runs)
        db = job.transaction.db
        replications = dict(fetch_rows(db, REPLICATIONS_QUERY, study=study.name, model=group_name))
        has_ids = not str(runs[0].participant).startswith("row")
        if any(str(key).startswith("row") == has_ids for key in replications):
            raise UserError(
                f"{job.path} {'has' if has_ids else 'lacks'} participant ids, unlike the group"
                f" {group_name!r}, so duplicates cannot be detected. Pass a new --name."
            )
        for run in runs:
            replications.setdefault(run.participant, len(replications) + 1)
        runs = [run._replace(replication=replications[run.participant]) for run in runs]
        new_count = destination.store_runs(runs)
        return _format_summary(survey, runs, new_count, f"{group_name!r} in {study.name}")


def _infer_column_elements(row_picks: list[list[Pick]]) -> dict[str, str]:
    """Return the element of each column whose matched picks all belong to one element."""
    elements = defaultdict(set)
    for pick in (pick for picks in row_picks for pick in picks):
        if pick.constraint:
            elements[pick.column].add(pick.constraint.element)
    return {column: names.pop() for column, names in elements.items() if len(names) == 1}


def _check_pick_counts(path: Path, design: Design, runs: list[ImportedRun]) -> None:
    """Raise `UserError` if the modal pick count is not K, because an import is irreversible."""
    complete_runs = [run for run in runs if run.finish_reason == "stop"]
    for condition in design.study.conditions:
        expected_count = design.get_pick_count(condition)
        responses = [run.text for run in complete_runs if run.cell.condition == condition]
        histogram = Counter(len(json.loads(text)) for text in responses)
        if expected_count and histogram and histogram[expected_count] < max(histogram.values()):
            raise UserError(
                f"{path}: condition {condition} requires {expected_count} picks, but the most"
                f" common count is {histogram.most_common(1)[0][0]}. Pass the correct --condition"
                " (2-1 allows any count), a study file with the correct K as --study, or --picks."
            )


def _format_summary(survey: Survey, runs: list[ImportedRun], new_count: int, target: str) -> str:
    participant_count = len({run.participant for run in runs})
    conditions = ", ".join(sorted({run.cell.condition for run in runs}))
    columns = [repr(column.strip()[:40]) for column in survey.parser.columns]
    overflow_text = f" and {len(columns) - 6:,} more columns" if len(columns) > 6 else ""
    counts_by_label = {
        "Runs already imported": len(runs) - new_count,
        "Unfinished, and counted as truncated": sum(run.finish_reason != "stop" for run in runs),
        "Excluded, with no picks": len(survey.participants) - participant_count,
        "Excluded, as previews, tests or spam": survey.excluded_count,
    }
    return (
        f"{new_count:,} new runs of {participant_count:,} participants, as {target}, condition"
        f" {conditions}.\nPicks were read from {', '.join(columns[:6])}{overflow_text}."
    ) + "".join(f"\n{label}: {count:,}." for label, count in counts_by_label.items() if count)
