"""The study keys of the writing task."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from storyprobe.config.study import TaskConfig, read_study_file
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import suggest_closest
from storyprobe_collectors.json_values import JsonObject

Share = Annotated[float, Field(ge=0, le=1)]


class SimulationConfig(StrictConfigModel):
    base_rate: Share = 0.1
    """The mean rate at which a simulated story meets a constraint that was not assigned."""
    obedience: Share | dict[str, Share] = 0.6
    """The lift that assignment adds to a constraint's rate: a number, or a table by writer."""
    link: float = Field(default=0, ge=-5, le=5)
    """A writer's base rates are proportional to its `preferences` weights to this power."""
    obedience_link: float = Field(default=0, ge=-5, le=5)
    """A writer's lifts are proportional to its `preferences` weights to this power."""
    constraint_spread: float = Field(default=0.3, ge=0, le=2)
    """The standard deviation of the constraints' log rates, which all writers share."""
    story_spread: Share = 0.5
    """Each story's rates are scaled by a uniform factor within this distance of 1."""
    sameness: Share | dict[str, Share] = 0.3
    """The share of words and names from a writer's preferred set: a number, or a table."""
    miss_rate: Share = 0.03
    """The probability that a simulated judge returns a false negative for a met constraint."""
    false_yes_rate: Share = 0.01
    """The probability that a simulated judge returns a false positive for an unmet constraint."""
    misquote_share: Share = 0.02
    """The share of a simulated judge's quotations that are not in the story."""
    messy_share: Share = 0.1
    """The share of a simulated judge's valid responses that are in a code fence."""
    bad_share: Share = 0.02
    """The share of stories and judge responses that are truncated, empty or refusals."""

    def get_writer_value(self, key: str, writer: str) -> float:
        """Return the setting `key` for `writer`, or the default if its table omits `writer`."""
        value = getattr(self, key)
        default = SimulationConfig.model_fields[key].default
        return float(value.get(writer, default) if isinstance(value, dict) else value)

    @property
    def is_linked(self) -> bool:
        return bool(self.link or self.obedience_link)


class WritingConfig(TaskConfig):
    task: Literal["writing"] = "writing"
    """Selects the writing task."""
    roles = ("writer", "judge", "embedder")
    library: Path | None = None
    """A table of constraints to use instead of the published library."""
    premises: Path | None = None
    """A table with a `premise` column, whose rows every writer receives in the same order."""
    preferences: str | Path | None = None
    """A selection study on the same library: its name in the warehouse, or its file."""
    conditions: list[Literal["free", "assigned"]] = Field(
        default=["free", "assigned"], min_length=1
    )
    """The kinds of story to request: `free`, or `assigned` one constraint of each element."""
    replications: int = Field(default=50, ge=1, le=100_000)
    """The number of stories per writer and condition."""
    words: int = Field(default=300, ge=10, le=20_000)
    """The requested length of a story, in words."""
    opening_words: int = Field(default=100, ge=1, le=20_000)
    """The number of words to embed from the start of a story; a shorter one is `too_short`."""
    checks_per_story: int = Field(default=40, ge=1, le=5_000)
    """The number of constraints checked per story: the assigned ones, then a random sample."""
    checks_per_call: int = Field(default=10, ge=1, le=200)
    """The maximum number of constraints in one request to a judge."""
    simulation: SimulationConfig = Field(default_factory=SimulationConfig)
    """The true effects of simulated writers, and the error rates of simulated judges."""

    def list_models(self, role: str) -> list[ModelConfig]:
        defaults = {"embedding": "embedder"}
        return [m for m in self.models if (m.role or defaults.get(m.provider, "writer")) == role]

    def read_preferences_file(self) -> SelectionConfig | None:
        if not isinstance(self.preferences, Path):
            return None
        return read_study_file(self.preferences, {"selection": SelectionConfig})

    def build_definition(self) -> JsonObject:
        config = self.read_preferences_file()
        return super().build_definition() | ({"preferences": config.name} if config else {})

    @field_validator("preferences")
    @classmethod
    def _parse_preferences(cls, value: str | Path | None) -> str | Path | None:
        return Path(str(value)) if str(value).lower().endswith(".toml") else value

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        writers = self.list_models("writer")
        embedders = self.list_models("embedder")
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError(f"`conditions` contains a duplicate: {self.conditions}")
        for model in self.models:
            is_embedding = model.provider == "embedding"
            if not self.is_synthetic and is_embedding != (model in embedders):
                raise ValueError(
                    f'{model.name!r}: role "embedder" and provider "embedding" must be set'
                    f" together, got role {model.role!r} and provider {model.provider!r}"
                )
            if model.structured and model in writers:
                raise ValueError(f"{model.name!r}: `structured` is invalid for role 'writer'")
        if writers and embedders and self.opening_words > 0.8 * self.words:
            raise ValueError(
                f"opening_words = {self.opening_words} exceeds 80% of words = {self.words}, so"
                f" stories may be too short to embed. Set opening_words to about {self.words // 2}"
            )
        return self

    @model_validator(mode="after")
    def _check_simulation(self) -> Self:
        writer_names = [model.name for model in self.list_models("writer")]
        for key, value in self.simulation:
            for name in value if isinstance(value, dict) else ():
                if name not in writer_names:
                    hint = suggest_closest(name, writer_names)
                    raise ValueError(f"simulation.{key}: unknown writer {name!r}. {hint}")
        if self.simulation.is_linked and not self.preferences:
            raise ValueError("`link` and `obedience_link` in [simulation] require `preferences`")
        return self
