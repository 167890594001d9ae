"""The keys of a selection study file."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from storyprobe.config import templates
from storyprobe.config.study import TaskConfig
from storyprobe.io.library import Library
from storyprobe.io.table_reader import normalize_column_name
from storyprobe.tasks.selection.answer_format import AnswerFormat
from storyprobe.tasks.selection.covariates import read_covariates
from storyprobe.tasks.selection.rulings import read_overrides
from storyprobe.tasks.selection.variants import Variant
from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.json_values import JsonObject

Condition = Literal["1-1", "1-2", "2-1", "2-2", "3"]
Ratio = Annotated[float, Field(gt=0)]
Instruction = Annotated[str, Field(pattern=r"^\w[\w -]*$")]
DEFAULT_INSTRUCTIONS = ["basic", "quality", "creativity"]
MAX_REPLICATIONS = 100_000


class AnalysisConfig(StrictConfigModel):
    reference_model: str | None = None
    """The model of the `reference_cell` estimand, by default the first with valid runs."""
    reference_instruction: str | None = None
    """The instruction of the `reference_cell` estimand, by default the first with valid runs."""
    baseline_element: str | None = None
    """The element that element ratios are relative to, by default the library's first."""
    baseline_categories: dict[str, str] = Field(default_factory=dict)
    """Each element's baseline category, by default its first in alphabetical order."""
    working_correlation: Literal["independence", "exchangeable", "paper"] = "independence"
    """The GEE's working correlation; `"paper"` is exchangeable except for Style's categories."""
    constraint_test: Literal["exact", "monte_carlo"] = "exact"
    """Whether each constraint's p-value is exact or estimated from seeded Monte Carlo draws."""
    permutations: int = Field(default=2_000, ge=1, le=1_000_000)
    """The number of draws when `constraint_test` is `"monte_carlo"`."""
    q_rule: Literal["study", "paper"] = "study"
    """Whether `q_study` or, with `"paper"`, `q_value` makes a constraint significant."""
    constraint_q: float = Field(default=0.1, gt=0, lt=1)
    """The largest q-value at which a constraint is significant."""
    contrast_q: float = Field(default=0.05, gt=0, lt=1)
    """The q-value below which a contrast, a position bias or a change in `compare` is reported."""
    min_change_percent: float = Field(default=10, ge=0)
    """The smallest contrast that is reported, and the margin within which a variant `holds`."""
    min_support: int = Field(default=3, ge=1)
    """The number of significant tests that an axis needs to be ranked for enrichment."""
    top_axes: int = Field(default=20, ge=1)
    """The number of axes of each level and direction that may enter `shared_axes`."""
    covariates: list[str] = Field(default_factory=list)
    """The columns of the `library` file to adjust for, besides length."""

    @field_validator("covariates")
    @classmethod
    def _check_covariates(cls, names: list[str]) -> list[str]:
        reserved_names = ["length", "element", "category", "text", "constraint_id", "axes"]
        if len({*map(normalize_column_name, reserved_names + names)}) < len(reserved_names + names):
            raise ValueError(f"names must be unique and not in {reserved_names}, got {names}")
        return names


class SimulationConfig(StrictConfigModel):
    elements: dict[str, Ratio] | None = None
    """Rate ratios by element, by default the paper's, or all 1 with a custom `library`."""
    categories: dict[str, Ratio] | None = None
    """Rate ratios by category, by default the paper's, or all 1 with a custom `library`."""
    model_spread: float = Field(default=0.15, ge=0, le=2)
    """The standard deviation of log rates between models."""
    instruction_spread: float = Field(default=0.1, ge=0, le=2)
    """The standard deviation of log rates between instructions."""
    constraint_spread: float = Field(default=0.4, ge=0, le=2)
    """The standard deviation of log rates between the constraints of a category."""
    brevity: float = Field(default=0, ge=-5, le=5)
    """A preference for short text: each weight is divided by its word count to this power."""
    position_bias: dict[str, Annotated[float, Field(ge=-100, le=100)]] = Field(default_factory=dict)
    """By model name, the log ratio of the pick rate at the first list position to the last."""
    messy_share: float = Field(default=0.1, ge=0, le=1)
    """The share of valid responses that need cleaning before they parse."""
    bad_share: float = Field(default=0.02, ge=0, le=1)
    """The share of responses that are invalid."""
    reason_words: int = Field(default=8, ge=1, le=500)
    """The number of random words in each reason."""


class SelectionConfig(TaskConfig):
    task: Literal["selection"] = "selection"
    """The task that the study runs."""
    library: Path | None = None
    """A table of constraints to use instead of the published 200."""
    rulings: Path | None = None
    """A table that assigns unmatched picks to constraints, as `storyprobe unmatched` writes it."""
    conditions: list[Condition] = Field(default=list(get_args(Condition)), min_length=1)
    """The conditions to run, which set the list that is shown and the number of picks."""
    instructions: list[Instruction] = Field(default=DEFAULT_INSTRUCTIONS, min_length=1)
    """The system prompts to run, by name."""
    replications: int = Field(default=30, ge=0, le=MAX_REPLICATIONS)
    """Stage 1 runs per model, instruction, condition and, in 1-1 and 1-2, element."""
    stage2_replications: int = Field(default=0, ge=0, le=MAX_REPLICATIONS)
    """Additional runs of condition 2-2, which the composition analyses then use exclusively."""
    k: int = Field(default=20, ge=1)
    """The number of picks in condition 2-2."""
    k_per_element: int = Field(default=5, ge=1)
    """The number of picks in condition 1-2, and per element in condition 3."""
    answer_format: AnswerFormat | None = None
    """Whether picks are quoted or numbered, by default `"text"` unless decoding is constrained."""
    analysis: AnalysisConfig = Field(default_factory=AnalysisConfig)
    """The baselines, tests and thresholds of the analysis."""
    simulation: SimulationConfig = Field(default_factory=SimulationConfig)
    """The true preferences and error rates of simulated models."""
    variants: list[Variant] = Field(default_factory=list)
    """Repetitions of the design with other prompts, constraint texts or model settings."""

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        for key, values in (("conditions", self.conditions), ("instructions", self.instructions)):
            if len(set(values)) < len(values):
                raise ValueError(f"{key} has a duplicate entry: {values}")
        if not self.replications + self.stage2_replications:
            raise ValueError("replications must be at least 1 if stage2_replications is 0")
        if self.stage2_replications and "2-2" not in self.conditions:
            raise ValueError(f'stage2_replications requires condition "2-2", got {self.conditions}')
        if names := [model.name for model in self.models if model.provider == "embedding"]:
            raise ValueError(f'provider = "embedding" requires task = "similarity": {names}')
        if (columns := self.analysis.covariates) and not self.library:
            raise ValueError(f"`covariates` requires a `library` file with the columns {columns}")
        names = [variant.name.casefold() for variant in self.variants]
        if len(set(names)) < len(names):
            raise ValueError(f"two `variants` have the same name (ignoring case): {names}")
        names = [model.name for model in self.list_all_models()]
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"model name {duplicates[0]!r} conflicts with a variant's model name")
        return self

    def list_all_models(self) -> list[ModelConfig]:
        """List the models and their variants, which divide each model's `concurrency` equally."""
        variant_models = [v.apply_to_model(model) for v in self.variants for model in self.models]
        variant_count = len(self.variants) + 1
        return [
            model.model_copy(update={"concurrency": max(model.concurrency // variant_count, 1)})
            for model in self.models + variant_models
        ]

    def build_definition(self) -> JsonObject:
        definition = super().build_definition()
        for variant, entry in zip(self.variants, definition["variants"], strict=True):
            entry |= {key: value.name for key, value in variant if isinstance(value, Path)}
            if directory := variant.prompts:
                files = templates.read_all_templates("selection", directory).items()
                entry["prompt_files"] = {n: text for n, text in files if (directory / n).exists()}
        if self.library and self.analysis.covariates:
            values = read_covariates(self.library, self.analysis.covariates)
            definition["analysis"]["covariate_values"] = values
        return definition

    def resolve_paths(self, directory: Path) -> Self:
        variants = [variant.resolve_paths(directory) for variant in self.variants]
        return super().resolve_paths(directory).model_copy(update={"variants": variants})

    def build_parsing_rules(self) -> JsonObject:
        overrides = read_overrides(self.rulings) if self.rulings else {}
        records = [overrides[key]._asdict() for key in sorted(overrides)]
        return super().build_parsing_rules() | ({"rulings": records} if records else {})

    def check_rulings(self, library: Library) -> None:
        if self.rulings:
            read_overrides(self.rulings, [item.constraint_id for item in library.constraints])
