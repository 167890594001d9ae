"""A [[variants]] table: the study's design with other prompts, texts or model settings."""

from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, model_validator

from storyprobe.io.library import Library, read_library
from storyprobe.tasks.selection.answer_format import AnswerFormat
from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.errors import UserError, suggest_closest
from storyprobe_collectors.json_values import JsonObject

DEFAULT_VARIANT = "default"
SAMPLING_KEYS = ("temperature", "top_p", "reasoning_effort", "thinking_budget")
SETTING_KEYS = (*SAMPLING_KEYS, "verbosity", "max_output_tokens", "structured", "extra_body")


class Variant(StrictConfigModel):
    name: str = Field(pattern=r"^\w[\w.-]{0,59}$")
    """Up to 60 letters, digits, `_`, `.` or `-`, other than `default`."""
    prompts: Path | None = None
    """A directory of templates that override the study's."""
    library: Path | None = None
    """A library with the study's ids, elements and categories, of which only the texts are used."""
    answer_format: AnswerFormat | None = None
    """The answer format that overrides the study's."""
    settings: JsonObject = Field(default_factory=dict)
    """Generation settings, such as `temperature` or `structured`, that apply to every model."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.name.casefold() == DEFAULT_VARIANT:
            raise ValueError(f"the name {DEFAULT_VARIANT!r} is reserved for the unmodified study")
        if not (self.prompts or self.library or self.answer_format or self.settings):
            raise ValueError("`prompts`, `library`, `answer_format` or `settings` is required")
        for key in self.settings:
            if key not in SETTING_KEYS:
                hint = suggest_closest(key, SETTING_KEYS)
                raise ValueError(f"variant `settings` cannot set {key!r}. {hint}")
        return self

    def resolve_paths(self, directory: Path) -> Self:
        paths = {key: directory / value for key, value in self if isinstance(value, Path)}
        return self.model_copy(update=paths)

    def format_model_name(self, model: ModelConfig) -> str:
        return f"{model.name} [{self.name}]"

    def apply_to_model(self, model: ModelConfig) -> ModelConfig:
        """Return a copy of `model` with this variant's `settings` and a distinct name."""
        fields = {key: getattr(model, key) for key in model.model_fields_set} | self.settings
        if isinstance(self.settings.get("extra_body"), dict):
            fields["extra_body"] = (model.extra_body or {}) | self.settings["extra_body"]
        try:
            return type(model)(**fields).model_copy(update={"name": self.format_model_name(model)})
        except ValidationError as error:
            issue = error.errors()[0]
            cause = " ".join([*map(str, issue["loc"]), issue["msg"].removeprefix("Value error, ")])
            raise ValueError(f"variant {self.name!r} of {model.name!r}: {cause}") from None

    def apply_to_library(self, library: Library) -> Library:
        """Return `library` with this variant's texts, preserving the constraint order."""
        if not self.library:
            return library
        variant_items = {c.constraint_id: c for c in read_library(self.library).constraints}
        study_items = {item.constraint_id: item for item in library.constraints}
        for key in study_items | variant_items:
            if key not in variant_items or key not in study_items:
                problem = "missing" if key in study_items else "not in the study's library"
                raise UserError(f"{self.library}: constraint_id {key!r} is {problem}.")
            study_item, item = study_items[key], variant_items[key]
            if (study_item.element, study_item.category) != (item.element, item.category):
                raise UserError(
                    f"{self.library}: {key!r} is in {item.element}: {item.category}, expected"
                    f" {study_item.element}: {study_item.category}. Only `text` may differ."
                )
        return Library([replace(c, text=variant_items[key].text) for key, c in study_items.items()])
