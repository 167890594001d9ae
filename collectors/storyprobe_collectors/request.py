"""The interface between a task and the collector: a plan, its arms and their requests."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from storyprobe_collectors import identity
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.config.study import StudyConfig
from storyprobe_collectors.json_values import JsonObject


@dataclass(frozen=True, eq=False)
class Arm:
    """One model with one template. Its requests differ only in the template's values."""

    study: identity.StudyIdentity
    model: ModelConfig
    factors: JsonObject
    system_prompt: str = ""
    template: str = ""
    # Other settings that alter the requests, keyed by a label for users, such as "the seed".
    # Within a study, a label keeps the value that it had when the first response was stored.
    task_terms: JsonObject = field(default_factory=dict)
    schema: JsonObject | None = None

    @property
    def step(self) -> str:
        return str(self.factors.get("step", ""))

    @cached_property
    def terms(self) -> JsonObject:
        terms = self.task_terms | {identity.TASK_TERM: self.study.task}
        if self.study.is_synthetic is not None:
            terms[identity.SIMULATED_TERM] = self.study.is_synthetic
        return terms | {identity.format_model_term(self.model.name): self.model.get_settings()}

    @cached_property
    def id(self) -> str:
        return identity.hash_content(self.study.name, self.factors, self.terms)

    def count_prompt_words(self, prompt: str) -> int:
        return len(self.system_prompt.split()) + len(prompt.split())


@dataclass(frozen=True)
class Request:
    arm: Arm
    # Distinguishes the requests of one arm, for example a replication number.
    unit: str
    prompt: str
    schema: JsonObject | None = None
    # The prompt is not stored. `options`, `inputs`, the arm and the documents reproduce it.
    options: list[int] | None = None
    inputs: JsonObject = field(default_factory=dict)
    parent_attempt_id: str | None = None
    # The result of `Arm.count_prompt_words`, if the plan has it cached.
    word_count: int | None = None

    @property
    def id(self) -> str:
        return identity.format_request_id(self.arm.id, self.unit)


class DependentEstimate(NamedTuple):
    """An arm's requests that cannot be built until other responses arrive."""

    min_count: int = 0
    max_count: int = 0
    prompt_chars: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(ABC):
    """A study expanded to arms and requests."""

    study: StudyConfig
    # The library or data set that the study measures.
    subject: identity.Document
    # The study file. Its path is private, so it is never stored.
    path: Path = Path()
    # For each model whose remaining requests must not be sent, the reason.
    blocked_models: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def arms(self) -> list[Arm]:
        return self.build_arms()

    @cached_property
    def models(self) -> list[ModelConfig]:
        """The models that receive requests. Each model has one worker."""
        return self.study.list_all_models()

    @property
    @abstractmethod
    def definition(self) -> JsonObject:
        """The settings that are stored with the plan."""

    @abstractmethod
    def build_arms(self) -> list[Arm]: ...

    @abstractmethod
    def list_units(self, arm: Arm) -> Sequence[str]:
        """Return the units of the arm's requests that can be sent now."""

    @abstractmethod
    def build_request(self, arm: Arm, unit: str) -> Request: ...

    @abstractmethod
    def estimate_output_tokens(self, arm: Arm) -> tuple[int, int]:
        """Return low and high estimates of one response's token count, excluding reasoning."""

    @abstractmethod
    def simulate_response(self, request: Request, response_index: int) -> tuple[str, bool]:
        """Return the simulated text and whether it is complete. `response_index` is zero-based."""

    def estimate_dependent_requests(self, arm: Arm) -> DependentEstimate:
        return DependentEstimate()

    def list_documents(self) -> Iterable[identity.Document]:
        return [self.subject]

    def get_term_owner(self, term: str, changed_terms: Collection[str]) -> str | None:
        """Return the entity to rename when `term` changes, or None for the model or the study."""
        return None
