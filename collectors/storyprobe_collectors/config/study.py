"""The keys that every study has."""

import re
from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field, field_validator, model_validator

from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import suggest_closest
from storyprobe_collectors.identity import StudyIdentity

# A name becomes a file name, so it contains no path separators.
STUDY_NAME_PATTERN = r"\w[\w.-]{0,79}"
STUDY_NAME_RULE = "a study name has 1 to 80 letters, digits, '_', '.' or '-', and no spaces."


class StudyConfig(StrictConfigModel):
    # The roles that a model can have in this task. The first is the default.
    roles: ClassVar[tuple[str, ...]] = ("respondent",)

    name: str
    """Up to 80 letters, digits, `_`, `.` and `-`. Defaults to the file name. Hashed into ids."""
    task: str
    """The study's task type."""
    seed: int = Field(default=1, ge=0)
    """Determines list orders, sampling and resampling."""
    prompts: Path | None = None
    """A directory of templates that replace the built-in ones of the same name."""
    budget_usd: float | None = Field(default=None, ge=0)
    """A cap on the study's total spending. If unset, a paid study requires confirmation."""
    min_valid_share: float = Field(default=0.8, ge=0, le=1)
    """Validation fails for a model with a lower share of valid responses."""
    models: list[ModelConfig] = Field(
        default_factory=lambda: [ModelConfig(name="simulated")], min_length=1
    )
    """The `[[models]]` tables. Simulated and real models cannot share a study."""

    @property
    def is_synthetic(self) -> bool:
        return self.models[0].provider == "simulated"

    @property
    def identity(self) -> StudyIdentity:
        return StudyIdentity(self.name, self.task, self.is_synthetic)

    def list_all_models(self) -> list[ModelConfig]:
        """Return `models`, followed by the task's derived models."""
        return self.models

    def list_models(self, role: str) -> list[ModelConfig]:
        return [model for model in self.models if (model.role or self.roles[0]) == role]

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not re.fullmatch(STUDY_NAME_PATTERN, name):
            raise ValueError(STUDY_NAME_RULE)
        return name

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        names = [model.name for model in self.models]
        labels = [model.label or model.name for model in self.models]
        for model, label in zip(self.models, labels, strict=True):
            if names.count(model.name) > 1 or labels.count(label) > 1:
                duplicate_name = model.name if names.count(model.name) > 1 else label
                raise ValueError(f"two models are named {duplicate_name!r}")
            if model.role and model.role not in self.roles:
                hint = suggest_closest(model.role, self.roles)
                raise ValueError(f"unknown role {model.role!r}. {hint}")
        if len({model.provider == "simulated" for model in self.models}) > 1:
            providers = {model.name: model.provider for model in self.models}
            raise ValueError(
                "simulated and real models cannot share a study (default `provider` is simulated)."
                f" Got providers {providers}"
            )
        return self
