"""The study keys of the similarity task."""

import re
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from storyprobe.config.study import TaskConfig
from storyprobe.config.templates import PLACEHOLDER_PATTERN
from storyprobe.tasks.similarity import methods as builtin
from storyprobe.tasks.similarity.methods import ASPECTS, DEFAULT_STEP, METHODS, split_method
from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.errors import suggest_closest
from storyprobe_collectors.json_values import JsonObject

NAME_PATTERN = r"[a-z][a-z0-9_]{0,39}"
# SQL identifies steps, methods and response fields by these patterns.
RESERVED_METHOD_PATTERN = "|".join([*METHODS, "review|embedding|imported|extract_.*|.*_vote"])
RESERVED_ASPECT_PATTERN = r"text|(closer|anchor|story)(_.*)?|(.*_)?sim_[ab]"

# SQL stores these as decimals of scale 6, and would silently round a seventh digit.
Weight = Annotated[Decimal, Field(ge=0, le=100, decimal_places=6)]
Threshold = Annotated[Decimal, Field(ge=0, le=1, decimal_places=6)]


def _check_choices(kind: str, names: list[str], choices: Collection[str]) -> None:
    for name in names:
        if name not in choices:
            raise ValueError(f"{name!r} is not a {kind}. {suggest_closest(name, choices)}")
        if names.count(name) > 1:
            raise ValueError(f"duplicate {kind} {name!r}")


def _check_custom_names(names: Collection[str], reserved_pattern: str) -> None:
    for name in names:
        if not re.fullmatch(NAME_PATTERN, name):
            raise ValueError(f"name {name!r} must match the pattern {NAME_PATTERN}")
        if re.fullmatch(reserved_pattern, name):
            raise ValueError(f"{name!r} is reserved for a built-in method, step or response field")


class GateThresholds(StrictConfigModel):
    min_margin: Threshold = Decimal("0.18")
    """A verdict is weak if the absolute weighted mean of its aspect margins is below this value."""
    min_aspect_margin: Threshold = Decimal("0.25")
    """A verdict is weak if every absolute aspect margin is below this value."""
    none_limit: int | None = Field(default=None, ge=1)
    """A verdict is weak if at least this many aspects favour neither story."""
    use_swap: bool = True
    """Whether a verdict is weak if the two orders of `swap = true` disagree."""

    def _check_gate(self, weights: list[Decimal]) -> Self:
        if not any(weights):
            raise ValueError(f"at least one aspect weight must be greater than 0, got {weights}")
        if (self.none_limit or 0) > len(weights):
            raise ValueError(f"none_limit = {self.none_limit} exceeds aspect count {len(weights)}")
        return self


class GateConfig(GateThresholds):
    theme_weight: Weight = Decimal("0.4")
    """The weight of the abstract theme in the mean margin."""
    course_weight: Weight = Decimal("0.3")
    """The weight of the course of action in the mean margin."""
    outcomes_weight: Weight = Decimal("0.3")
    """The weight of the outcomes in the mean margin."""

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        return self._check_gate([self.theme_weight, self.course_weight, self.outcomes_weight])


class CustomMethodConfig(GateThresholds):
    prompt: str = Field(pattern=r"\S")
    """The text of the system prompt, to which a description of the response fields is appended."""
    review_prompt: str | None = Field(default=None, pattern=r"\S")
    """The system prompt of this method's reviews, instead of the built-in one."""
    # More than 9 aspects would overflow the SQL decimal type of the weighted sum.
    aspects: dict[str, str] = Field(default_factory=dict, max_length=9)
    """Up to nine aspects to score, each with a noun phrase for "the ... of story A"."""
    weights: dict[str, Weight] = Field(default_factory=dict)
    """The weight of every aspect in the mean margin, equal by default."""

    @field_validator("prompt", "review_prompt")
    @classmethod
    def _check_prompt(cls, text: str | None) -> str | None:
        if match := PLACEHOLDER_PATTERN.search(text or ""):
            raise ValueError(f"remove {match[0]}: the stories and fields are added automatically")
        if re.fullmatch(r"\S+\.(txt|md)", text or ""):
            raise ValueError(f"expected the text of the prompt, not the file name {text!r}")
        return text

    @field_validator("aspects")
    @classmethod
    def _check_aspects(cls, aspects: dict[str, str]) -> dict[str, str]:
        _check_custom_names(aspects, RESERVED_ASPECT_PATTERN)
        for name, phrase in aspects.items():
            if not phrase.strip() or re.search(r"[{}\n]", phrase):
                raise ValueError(f"aspects.{name} = {phrase!r}: expected 1 line without braces")
        return aspects

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        _check_choices("valid key of weights", list(self.weights), self.aspects)
        for name in self.aspects:
            if self.weights and name not in self.weights:
                raise ValueError(f"{name!r} is missing from `weights`, which must list all aspects")
        if self.aspects:
            return self._check_gate([self.weights.get(name, Decimal(1)) for name in self.aspects])
        if keys := [key for key, default in GateThresholds() if getattr(self, key) != default]:
            raise ValueError(f"gate thresholds {keys} require a non-empty `aspects` table")
        return self


class VoteConfig(StrictConfigModel):
    method: str = DEFAULT_STEP
    """The method to vote on, which must have one request per triple."""
    models: list[str] | None = Field(default=None, min_length=1)
    """The voting models; the first breaks ties. By default, every prompted judge."""
    samples: int = Field(default=3, ge=1, le=99)
    """The number of votes per prompted model, triple and order."""
    min_agreement: Threshold = Decimal("0.75")
    """A majority is weak if its share of the votes is below this value."""


class SimulationConfig(StrictConfigModel):
    signal: float = Field(default=0.17, ge=0, le=1)
    """The simulated judge's mean margin in favour of the labelled story, where 0 is pure noise."""
    position_bias: float = Field(default=0.02, ge=-1, le=1)
    """The margin that is added in favour of the story in position A."""
    messy_share: float = Field(default=0.1, ge=0, le=1)
    """The share of valid responses with a code fence, a preamble or a trailing comma."""
    bad_share: float = Field(default=0.02, ge=0, le=1)
    """The share of responses that are truncated, incomplete or not JSON."""


class SimilarityConfig(TaskConfig):
    task: Literal["similarity"] = "similarity"
    """Selects the similarity task."""
    roles = ("judge",)
    data: Path
    """A table with `anchor_text`, `text_a`, `text_b` and, optionally, `text_a_is_closer`."""
    stories: Path | None = None
    """A table with a `text` column, to embed for Track B."""
    limit: int | None = Field(default=None, ge=1)
    """The maximum number of rows to read, for a pilot whose responses the full study reuses."""
    methods: list[str] = Field(default=[DEFAULT_STEP, "weak_gating"], min_length=1)
    """The built-in or custom methods that every prompted judge runs."""
    custom: dict[str, CustomMethodConfig] = Field(default_factory=dict)
    """Custom methods, one `[custom.NAME]` table each."""
    reviewer: str | None = None
    """The model that performs every review; by default, each judge reviews its own verdicts."""
    swap: bool = False
    """Whether to also request each first verdict with A and B swapped."""
    gate: GateConfig = Field(default_factory=GateConfig)
    """The rules that mark a built-in method's verdict as weak, by default those of the paper."""
    vote: VoteConfig = Field(default_factory=VoteConfig)
    """The settings of `majority_vote` and `reviewed_vote`."""
    simulation: SimulationConfig = Field(default_factory=SimulationConfig)
    """The behaviour of simulated judges."""

    @property
    def embedders(self) -> list[str]:
        return [model.name for model in self.models if model.provider == "embedding"]

    @property
    def judges(self) -> list[str]:
        """The names of the models that are prompted for initial verdicts."""
        names = [m.name for m in self.models if m.name != self.reviewer or m.role == "judge"]
        return [name for name in names if name not in self.embedders]

    @property
    def voters(self) -> list[str]:
        has_vote = any(method in builtin.VOTE_METHODS for method in self.methods)
        return (self.vote.models or self.judges) if has_vote else []

    def get_aspects(self, step: str) -> dict[str, str]:
        custom_method = self.custom.get(builtin.get_reviewed_step(step) or step)
        return custom_method.aspects if custom_method else ASPECTS

    def list_reviewed_steps(self, judge: str) -> list[str]:
        """Return the steps whose responses by `judge` can be reviewed."""
        steps = [step for step, review in map(split_method, self.methods) if review]
        if "reviewed_vote" in self.methods and self.voters[:1] == [judge]:
            steps.append(self.vote.method if self.vote.method in self.custom else DEFAULT_STEP)
        return list(dict.fromkeys(steps))

    @field_validator("custom")
    @classmethod
    def _check_names(cls, methods: dict[str, CustomMethodConfig]) -> dict[str, CustomMethodConfig]:
        _check_custom_names(methods, RESERVED_METHOD_PATTERN)
        return methods

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        if "embedding" in self.methods:
            raise ValueError("remove 'embedding' from `methods`: embedding models do not use it")
        for step, review in (method.split("+", 1) for method in self.methods if "+" in method):
            if review in builtin.VOTE_METHODS:
                raise ValueError(f"add {review!r} to `methods`, and set vote.method = {step!r}")
            if step == DEFAULT_STEP and review in builtin.REVIEW_METHODS:
                raise ValueError(f"in `methods`, replace {step}+{review} with {review}")
            if review == "weak_gating" and not self.get_aspects(step):
                raise ValueError(f"{step}+{review} requires `aspects` in [custom.{step}]")
        steps = (*builtin.SCORING_STEPS[1:], *self.custom)
        review_methods = [f"{step}+{review}" for step in steps for review in builtin.REVIEW_METHODS]
        _check_choices("method", self.methods, (*METHODS, *self.custom, *review_methods))
        vote_steps = (*builtin.SINGLE_STEP_METHODS, *self.custom)
        _check_choices("single-step method", [self.vote.method], vote_steps)
        for name in self.custom.keys() - {split_method(method)[0] for method in self.methods}:
            if not (self.voters and name == self.vote.method):
                raise ValueError(f"[custom.{name}] is unused. Add {name!r} to `methods`")
        return self

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        if self.reviewer is not None:
            prompted_names = [m.name for m in self.models if m.name not in self.embedders]
            _check_choices("prompted model of this study", [self.reviewer], prompted_names)
            if not any(map(self.list_reviewed_steps, self.judges)):
                raise ValueError(f"reviewer {self.reviewer!r} requires a judge and a review method")
        if self.stories and not self.embedders:
            raise ValueError(f"stories = {self.stories} requires an embedding model in [[models]]")
        _check_choices("judge of this study", self.vote.models or [], self.judges + self.embedders)
        votes_per_judge = self.vote.samples * (2 if self.swap else 1)
        if sum(1 if name in self.embedders else votes_per_judge for name in self.voters) == 1:
            raise ValueError(f"`vote.samples` > 1 is required with only 1 voter, got {self.voters}")
        if "reviewed_vote" in self.methods and set(self.voters[:1]) & set(self.embedders):
            raise ValueError(f"reviewed_vote: vote.models[0] = {self.voters[0]!r} must be an LLM")
        return self

    def build_definition(self) -> JsonObject:
        definition = super().build_definition()
        definition["vote"]["models"] = self.voters or None
        return definition
