"""Reading a study file, and the definition that is stored for it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from storyprobe.config import templates
from storyprobe.text_files import read_text
from storyprobe_collectors.config.model import DirectoryModelConfig
from storyprobe_collectors.config.study import StudyConfig
from storyprobe_collectors.errors import UserError, suggest_closest
from storyprobe_collectors.json_values import JsonObject


class TaskConfig(StudyConfig):
    """The base class of each task's study keys."""

    def build_definition(self) -> JsonObject:
        """Return every setting and template. Paths are reduced to file names, for privacy."""
        definition = self.model_dump(mode="json")
        definition |= {key: value.name for key, value in self if isinstance(value, Path)}
        definition["prompt_files"] = templates.read_all_templates(self.task, self.prompts)
        parsing_rules = self.build_parsing_rules()
        return definition | ({"reading": parsing_rules} if parsing_rules else {})

    def build_parsing_rules(self) -> JsonObject:
        """Return the settings that alter how stored responses are parsed."""
        aliases = {m.name: m.served_as for m in self.list_all_models() if m.served_as}
        return {"served_as": aliases} if aliases else {}

    def get_analysis_settings(self) -> JsonObject:
        """Return the part of the definition that alters no request."""
        definition = self.build_definition()
        keys = ("analysis", "min_valid_share", "reading", *definition.get("reading", ()))
        return {key: definition.get(key) for key in keys}

    def resolve_paths(self, directory: Path) -> Self:
        paths = {key: directory / value for key, value in self if isinstance(value, Path)}
        models = [
            DirectoryModelConfig(**m.model_dump(exclude_unset=True), directory=directory / m.model)
            if m.is_in_process and m.model and (directory / m.model).is_dir()
            else m
            for m in self.models
        ]
        return self.model_copy(update=paths | {"models": models})


def read_study_file[Config: TaskConfig](path: Path, classes: Mapping[str, type[Config]]) -> Config:
    """Parse `path` with its task's entry in `classes`, by default the first entry."""
    try:
        data = tomllib.loads(read_text(path, max_mb=1))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path}: not valid TOML: {error}") from None
    if not data:
        raise UserError(f"{path}: the file has no settings. `storyprobe init` writes examples.")
    task = str(data.get("task", next(iter(classes))))
    if task not in classes:
        raise UserError(f"{path}: unknown task {task!r}. {suggest_closest(task, classes)}")
    try:
        return classes[task].model_validate({"name": path.stem} | data).resolve_paths(path.parent)
    except ValidationError as error:
        messages = []
        # Messages omit the input value, which may be an API key in a misspelled setting.
        for detail in error.errors():
            key = " ".join(f"#{p + 1}" if isinstance(p, int) else p for p in detail["loc"])
            location = f"{path}, {key}" if key else path
            messages.append(f"{location}: {detail['msg'].removeprefix('Value error, ')}")
        raise UserError("\n".join(messages)) from None
