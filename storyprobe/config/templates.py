"""Prompt templates: plain text with {name} or {{name}} placeholders."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from storyprobe.paths import PACKAGE_DIRECTORY
from storyprobe.text_files import read_text
from storyprobe_collectors.errors import UserError, suggest_closest

PLACEHOLDER_PATTERN = re.compile(r"\{\{ *(\w+) *\}\}|\{(\w+)\}")


def get_built_in_directory(task: str) -> Path:
    return PACKAGE_DIRECTORY / "tasks" / task / "prompts"


def load_template(
    task: str,
    name: str,
    prompt_directory: Path | None,
    *,
    allowed: Collection[str] = (),
    required: Collection[str] = (),
) -> str:
    """Load template `name` from `prompt_directory` or the built-ins. Validate placeholders."""
    path = get_built_in_directory(task) / f"{name}.txt"
    if prompt_directory and ((prompt_directory / f"{name}.txt").exists() or not path.exists()):
        path = prompt_directory / f"{name}.txt"
    text = read_text(path, max_mb=1).strip()
    used_names = {match[1] or match[2] for match in PLACEHOLDER_PATTERN.finditer(text)}
    valid_names = sorted({*allowed, *required})
    for placeholder in sorted(used_names.difference(valid_names)):
        hint = suggest_closest(placeholder, valid_names) if valid_names else "Expected none."
        raise UserError(f"{path}: unknown placeholder {{{placeholder}}}. {hint}")
    for placeholder in sorted(set(required) - used_names):
        raise UserError(f"{path}: the required placeholder {{{placeholder}}} is missing.")
    return text


def check_prompt_directory(task: str, directory: Path | None, extra: Collection[str] = ()) -> None:
    """Reject unknown file names, which would silently fail to override a built-in template."""
    if directory is None:
        return
    paths = directory.rglob("*.[tT][xX][tT]")
    file_names = sorted(path.relative_to(directory).as_posix() for path in paths)
    if not file_names:
        raise UserError(f"{directory}: no such directory, or it has no .txt templates.")
    valid_names = [*read_all_templates(task, None), *(f"{name}.txt" for name in extra)]
    for name in file_names:
        if name not in valid_names:
            hint = suggest_closest(name, valid_names)
            raise UserError(f"{directory / name}: unknown template name. {hint}")


def read_all_templates(task: str, prompt_directory: Path | None) -> dict[str, str]:
    return {
        path.relative_to(directory).as_posix(): read_text(path, max_mb=1)
        for directory in filter(None, [get_built_in_directory(task), prompt_directory])
        for path in sorted(directory.rglob("*.txt"))
    }


def fill_template(template: str, values: Mapping[str, object]) -> str:
    """Substitute in one pass, so that braces inside a value are never treated as placeholders."""
    return PLACEHOLDER_PATTERN.sub(lambda match: str(values[match[1] or match[2]]), template)


def fill_placeholder(template: str, name: str, value: str) -> str:
    """Substitute `value` for the placeholder `name`, and leave other placeholders unchanged."""
    return PLACEHOLDER_PATTERN.sub(lambda m: value if name in m.groups() else m[0], template)
