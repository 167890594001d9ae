"""The contract between a task and the rest of storyprobe."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

from duckdb import DuckDBPyConnection

from storyprobe.config.study import TaskConfig
from storyprobe.config.templates import fill_template
from storyprobe.io.bundle_writer import BundleSpec
from storyprobe.io.exporting import Exporter
from storyprobe.io.importing import Importer
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, Plan

if TYPE_CHECKING:
    from storyprobe_analysis.task import TaskAnalysis


class DependentStep(NamedTuple):
    """A step whose requests, listed in the `calls` mart, depend on other steps' responses."""

    source_steps: Sequence[str]
    # The plural noun for the step's requests in messages.
    noun: str


class ReadyRequest(NamedTuple):
    parent_attempt_ids: Sequence[str]
    # A JSON object, or empty once the request has a valid response.
    inputs: str


class DependentState(NamedTuple):
    """The state of a plan's dependent requests in the warehouse."""

    # The requests that can be sent, by arm id and unit. Empty until loaded from the marts.
    ready: Mapping[str, Mapping[str, ReadyRequest]] = {}
    # Whether every source request has a response, so that no more requests can become ready.
    is_final: bool = False
    source_response_count: int = 0
    # The number of requests with a response, by arm id. Used when the marts are stale.
    response_counts: Mapping[str, int] = {}


class StoredRequest(NamedTuple):
    """The columns of `raw` from which a request's prompt is reproduced."""

    template: str
    factors: JsonObject
    terms: JsonObject
    options: list[int]
    inputs: JsonObject


@dataclass(frozen=True, eq=False, kw_only=True)
class TaskPlan(Plan):
    # The plural noun for the plan's requests in messages.
    request_noun: ClassVar[str] = "requests"
    # For each step, the terminal statuses: a request with one of them is never retried.
    final_statuses: ClassVar[Mapping[str, Sequence[str]]] = {}

    study: TaskConfig
    warnings: Sequence[str] = ()
    # Study files that `run` collects first, because this study's analysis reads them.
    prerequisite_paths: Sequence[Path] = ()
    dependents: DependentState = field(default_factory=DependentState)

    @classmethod
    @abstractmethod
    def create(cls, study: TaskConfig) -> Self:
        """Create the plan from `study` and its input files."""

    def apply_stored_data(self, db: DuckDBPyConnection | None) -> Self:
        """Return the plan adjusted to the data in `db`, which is None if no warehouse exists."""
        return self

    def replace_dependents(self, dependents: DependentState) -> Self:
        """Return a copy with `dependents`. Arms stay cached, as prompt files may have changed."""
        plan = copy(self)
        vars(plan)["dependents"] = dependents
        return plan

    @cached_property
    def definition(self) -> JsonObject:
        return self.study.build_definition()

    @cached_property
    def dependent_steps(self) -> Mapping[str, DependentStep]:
        return {}

    @property
    def dependent_arms(self) -> list[Arm]:
        return [arm for arm in self.arms if arm.step in self.dependent_steps]

    @staticmethod
    def render_stored_prompt(request: StoredRequest, get_document: Callable[[str], str]) -> str:
        """Return the user message that was sent. `get_document` returns content by id."""
        story_ids = request.inputs.get("stories", {})
        stories = {name: get_document(story_id) for name, story_id in story_ids.items()}
        return fill_template(request.template, stories | request.inputs.get("evidence", {}))


@dataclass(frozen=True)
class Task:
    plan_class: type[TaskPlan]
    bundle: BundleSpec
    # Loaded lazily, because the analysis imports pandas and statsmodels.
    load_analysis: Callable[[], TaskAnalysis]
    importers: Mapping[str, type[Importer]] = field(default_factory=dict)
    exporters: Mapping[str, type[Exporter]] = field(default_factory=dict)
    # The rows that `storyprobe show` prints as the parsed form of the attempt `$attempt_id`.
    parsed_response_query: str = """select item, path, value from answer_fields
        where attempt_id = $attempt_id order by item, place"""
