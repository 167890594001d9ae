"""Imports stories by human writers or external tools as the responses of additional writers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click

from storyprobe.io.importing import ImportedResponse, Importer, ImportJob, build_chat_body
from storyprobe.io.rows import Row, check_spelling, has_columns, read_rows
from storyprobe.tasks.writing.config import WritingConfig
from storyprobe.tasks.writing.labels_importer import LabelsImporter
from storyprobe.tasks.writing.plan import WritingPlan
from storyprobe.tasks.writing.premises import read_normalized_text
from storyprobe.text_files import MB
from storyprobe_collectors.config.model import ImportedModelConfig
from storyprobe_collectors.errors import UserError, suggest_closest
from storyprobe_collectors.identity import StudyIdentity, hash_content
from storyprobe_collectors.request import Arm, Request
from storyprobe_collectors.storage import plans

TEXT_COLUMNS = ("story", "text")
WRITER_COLUMNS = ("writer", "model")
PREMISE_COLUMNS = ("premise", "prompt")
HUMAN_NAMES = {"human", "humans", "people", "person"}


class Story(NamedTuple):
    writer: str
    premise: str | None
    text: str


def read_stories(path: Path, writer: str | None = None) -> list[Story]:
    """Read the stories in `path`, including blank ones, which get the status `empty`."""
    text_column = next((name for name in TEXT_COLUMNS if has_columns([name], path)), "story")
    rows = read_rows(path, [text_column], [*WRITER_COLUMNS, *PREMISE_COLUMNS], max_mb=500)
    writer_column = _find_column(rows, WRITER_COLUMNS)
    premise_column = _find_column(rows, PREMISE_COLUMNS)
    if bool(writer_column) == bool(writer):
        received = "both" if writer else "neither"
        raise UserError(f"{path}: expected a `writer` column or --writer, got {received}.")
    if writer_column:
        check_spelling(rows, writer_column)
    stories = []
    for row in rows:
        name = writer or read_normalized_text(row, str(writer_column))
        premise = None
        if premise_column and row.values[premise_column]:
            premise = read_normalized_text(row, premise_column)
        text = "" if row.values[text_column] is None else row.get_text(text_column)
        for column, value, max_chars in (("writer", name, 200), (text_column, text, MB)):
            if len(value) > max_chars:
                raise row.build_error(f"{column} has {len(value):,} characters (max {max_chars}).")
        stories.append(Story(name, premise, text))
    return stories


def _find_column(rows: list[Row], names: Sequence[str]) -> str | None:
    return next((name for name in names if any(row.values[name] is not None for row in rows)), None)


@dataclass(frozen=True)
class StoriesImporter(Importer):
    options = (
        click.Option(["--writer"], help="For stories: writer name, if no column specifies it."),
        click.Option(["--people"], multiple=True, help="For stories: a human writer's name."),
        click.Option(["--add"], is_flag=True, help="For stories: append to the stored stories."),
    )
    writer: str | None
    people: Sequence[str]
    add: bool

    @staticmethod
    def matches_file(path: Path) -> bool:
        has_stories = any(has_columns([name], path) for name in TEXT_COLUMNS)
        return has_stories and not LabelsImporter.matches_file(path)

    def import_file(self, job: ImportJob) -> str:
        stories = read_stories(job.path, self.writer)
        study = _resolve_study(job)
        writer_names = list(dict.fromkeys(story.writer for story in stories))
        for name in self.people:
            if name not in writer_names:
                hint = suggest_closest(name, writer_names)
                raise UserError(f"--people: writer {name!r} not found in {job.path}. {hint}")
        human_names = [n for n in writer_names if n in self.people or n.lower() in HUMAN_NAMES]
        arms = {w: _build_arm(study, w, is_human=w in human_names) for w in writer_names}
        attempt_ids = job.store_arms(study.name, list(arms.values()))
        story_counts = Counter[Story]()
        responses = []
        for story in stories:
            # Duplicate rows count as separate stories.
            story_counts[story] += 1
            unit = hash_content(*story, story_counts[story])
            # The story replaces the unknown prompt, because cost estimates read `prompt_chars`.
            inputs = {"premise": story.premise}
            request = Request(arms[story.writer], unit, story.text, inputs=inputs)
            body = build_chat_body(story.text, model=story.writer)
            responses.append(ImportedResponse(request, body, unit))
        new_count = job.store_responses(responses, attempt_ids)
        missing_count = len(attempt_ids.keys() - {response.request.id for response in responses})
        if new_count and missing_count and not self.add:
            raise UserError(
                f"{job.path}: {missing_count:,} stories stored in {study.name} for the same writers"
                " are missing or modified. To append new stories, pass --add. Stored stories are"
                " immutable: to correct them, import the file into a study with a new name."
            )
        return (
            f"{new_count:,} new stories of {len(stories):,}, by {len(writer_names):,} writers."
            f" Counted as people: {', '.join(human_names) or 'none'}."
        )


def _resolve_study(job: ImportJob) -> StudyIdentity:
    db = job.transaction.db
    name = job.study_name or ""
    if isinstance(job.config, WritingConfig) and not plans.get_current_plan(db, name):
        plans.store_plan(db, job.transaction, WritingPlan.create(job.config))
        job.transaction.flush()
    plan = plans.get_current_plan(db, name)
    if not plan or plan.task != "writing":
        raise UserError(f"--study must be a writing study's file or name, got {job.study_name!r}.")
    if plan.is_synthetic:
        raise UserError(f"{name} is simulated. --study must have a real judge or embedding model.")
    plans.update_definition(db, job.transaction, name, {"removed": None})
    return StudyIdentity(name, plan.task, is_synthetic=False)


def _build_arm(study: StudyIdentity, name: str, *, is_human: bool) -> Arm:
    model_id = "people" if is_human else None
    model = ImportedModelConfig(name=name, provider="imported", model=model_id)
    return Arm(study, model, {"step": "story", "condition": "free"})
