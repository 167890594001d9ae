"""Stores externally collected runs, from a file of responses or from a survey."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, get_args

from storyprobe.io.importing import ImportedResponse, ImportJob, build_chat_body
from storyprobe.io.library import Library, load_library
from storyprobe.io.rows import Row
from storyprobe.tasks.selection.answer_format import is_numbered
from storyprobe.tasks.selection.config import Condition, SelectionConfig
from storyprobe.tasks.selection.design import Design
from storyprobe_collectors.config.model import ImportedModelConfig
from storyprobe_collectors.config.study import STUDY_NAME_PATTERN, STUDY_NAME_RULE
from storyprobe_collectors.errors import UserError, suggest_closest
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.providers.base import MAX_BODY_BYTES
from storyprobe_collectors.request import Arm, Request
from storyprobe_collectors.storage import plans
from storyprobe_collectors.storage.records import ArmSize, PlanRecord
from storyprobe_collectors.storage.sql import fetch_value

UNKNOWN_PROMPT_HASH = "collected elsewhere"
# Survey arms have only these terms, so they are compatible with any prompts and seed.
SURVEY_TERM_PREFIXES = ("the library", "K in")
STORED_SETTING_KEYS = ("seed", "k", "k_per_element", "instructions", "answer_format")


class Cell(NamedTuple):
    model: str
    instruction: str
    condition: str
    element: str | None = None
    stage: int = 1


class ImportedRun(NamedTuple):
    row: Row
    cell: Cell
    text: str
    finish_reason: str = "stop"
    # The constraint ids in display order, if known.
    display_order: list[str] | None = None
    replication: int | None = None
    # Set only for survey runs.
    participant: str | None = None


def parse_condition(row: Row, value: object) -> str:
    condition = re.sub(r"\s*[-–]\s*", "-", str(value))
    if condition not in get_args(Condition):
        raise row.build_error(
            f"condition is {condition!r}, not one of {', '.join(get_args(Condition))}."
            " A spreadsheet may have converted the value to a date or a number."
        )
    return condition


def parse_element(row: Row, value: str, library: Library) -> str:
    elements = {name.lower(): name for name in library.elements}
    if value.lower() not in elements:
        hint = suggest_closest(value, elements)
        raise row.build_error(f"unknown element {value.lower()!r}. {hint}")
    return elements[value.lower()]


def get_study_name(job: ImportJob) -> str:
    return job.study_name or re.sub(r"\W", "_", job.path.stem)


class RunDestination:
    """An import's target study, whose library and K are from the study file or the warehouse."""

    def __init__(self, job: ImportJob, name: str) -> None:
        if not re.fullmatch(STUDY_NAME_PATTERN, name):
            raise UserError(f"Invalid study name {name!r}: {STUDY_NAME_RULE}")
        self._job = job
        self._plan = plans.get_current_plan(job.transaction.db, name)
        self._definition = self._plan.parse_definition() if self._plan else {}
        settings = {k: value for k, value in self._definition.items() if k in STORED_SETTING_KEYS}
        study = job.config or SelectionConfig(name=name).model_copy(update=settings)
        if not isinstance(study, SelectionConfig) or (self._plan and self._plan.task != study.task):
            raise UserError(f'Cannot import runs: study {name!r} must have task = "selection".')
        self.study = study
        if self._plan and not job.config:
            sql = "select content from raw.documents where document_id = $id"
            content = fetch_value(job.transaction.db, sql, id=self._plan.document_id)
            self.library = Library.from_json(content)
        else:
            self.library = load_library(study.library)
        study.check_rulings(self.library)

    def build_design(self, runs: list[ImportedRun]) -> Design:
        model_id = "people" if runs[0].participant else None
        names = dict.fromkeys(run.cell.model for run in runs)
        models = [ImportedModelConfig(name=n, provider="imported", model=model_id) for n in names]
        settings = {
            "models": models,
            "instructions": list(dict.fromkeys(run.cell.instruction for run in runs)),
            "conditions": sorted({run.cell.condition for run in runs}),
            "variants": [],
        }
        return Design(self.study.model_copy(update=settings), self.library)

    def store_runs(self, runs: list[ImportedRun]) -> int:
        """Store `runs`, and return the number of new runs."""
        design = self.build_design(runs)
        arms = {cell: _build_arm(design, cell) for cell in dict.fromkeys(run.cell for run in runs)}
        attempt_ids = self._job.store_arms(self.study.name, list(arms.values()))
        new_run_count = self._job.store_responses(_build_responses(design, arms, runs), attempt_ids)
        plans.store_documents_and_arms(self._job.transaction, [design.library_document])
        self._store_plan(design, [ArmSize(arm_id=arm.id, units=0) for arm in arms.values()])
        return new_run_count

    def _store_plan(self, design: Design, arm_sizes: list[ArmSize]) -> None:
        """Create or update the plan. The plan of a collected study excludes imported arms."""
        name = self.study.name
        transaction = self._job.transaction
        definition = design.study.build_definition()
        if not self._plan:
            library_id = design.library_document.id
            record = PlanRecord(
                name, "selection", False, library_id, json.dumps(definition), arm_sizes
            )
            return plans.append_plan(transaction.db, transaction, record)
        changes: JsonObject = {"removed": None}
        if plans.is_imported_study(transaction.db, name):
            models = self._definition["models"] + definition["models"]
            changes["models"] = list({model["name"]: model for model in models}.values())
            for key in ("instructions", "conditions"):
                changes[key] = list(dict.fromkeys(self._definition[key] + definition[key]))
            changes |= self.study.get_analysis_settings() if self._job.config else {}
        plans.update_definition(transaction.db, transaction, name, changes)


def _build_arm(design: Design, cell: Cell) -> Arm:
    model = next(model for model in design.study.models if model.name == cell.model)
    factors = design.build_factors(cell.instruction, cell.condition, cell.element, cell.stage)
    terms = design.build_terms(factors, UNKNOWN_PROMPT_HASH, UNKNOWN_PROMPT_HASH)
    identity = design.study.identity
    if model.model == "people":
        factors["is_person"] = True
        terms = {name: terms[name] for name in terms if name.startswith(SURVEY_TERM_PREFIXES)}
        identity = identity._replace(is_synthetic=None)
    elif design.study.answer_format == "numbers":
        factors["answer_format"] = "numbers"
    return Arm(identity, model, factors, task_terms=terms)


def _build_responses(
    design: Design, arms: dict[Cell, Arm], runs: list[ImportedRun]
) -> Iterator[ImportedResponse]:
    ordinals = {item.constraint_id: n for n, item in enumerate(design.library.constraints, 1)}
    run_counts = Counter[Cell]()
    for run in runs:
        arm = arms[run.cell]
        offered_ordinals = design.list_offered_ordinals(run.cell.element)
        order = [ordinals.get(key.strip(), 0) for key in run.display_order or []] or None
        if order and sorted(order) != offered_ordinals:
            raise run.row.build_error(
                f"order must list each of the {len(offered_ordinals)} offered constraint ids once,"
                f" separated by `|`; got {len(order)} ids, of which {order.count(0)} are unknown."
            )
        if is_numbered(arm.factors) and not order:
            raise run.row.build_error('order is empty, and answer_format = "numbers" requires it.')
        body = build_chat_body(run.text, run.finish_reason, run.cell.model)
        if len(body) > MAX_BODY_BYTES:
            raise run.row.build_error(f"answer exceeds {MAX_BODY_BYTES:,} bytes: {len(body):,}.")
        run_counts[run.cell] += 1
        unit = str(run.replication or run_counts[run.cell])
        inputs = {} if order else {"order": "unknown"}
        conflict_message = (
            f"replication {unit} of this cell already has a response. To add runs, continue the"
            " numbering in a `replication` column; to correct a run, use a new study name."
        )
        if run.participant:
            inputs["participant"] = run.participant
            conflict_message = (
                "this participant already has another response. Import another group under a new"
                " --name, and corrected responses under a new study name."
            )
        request = Request(arm, unit, prompt="", options=order or offered_ordinals, inputs=inputs)
        conflict_message = f"{run.row.location}: {conflict_message}"
        yield ImportedResponse(request, body, hash_content(order, body), conflict_message)
