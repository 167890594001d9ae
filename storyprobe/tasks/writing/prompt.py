"""The prompts of writers and judges, and the judge's response schema."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from storyprobe.config import templates
from storyprobe_collectors.json_values import JsonObject

PLACEHOLDERS = {
    "writer": [],
    "story": ["words", "premise", "constraints"],
    "premise": ["premise"],
    "assigned": ["constraints"],
    "judge": [],
    "check": ["story", "constraints"],
}
CHECK_FIELDS: JsonObject = {
    "number": {"type": "integer"},
    "evidence": {"type": "string"},
    "holds": {"type": "boolean"},
}


def load_templates(prompt_directory: Path | None) -> dict[str, str]:
    templates.check_prompt_directory("writing", prompt_directory)
    return {
        name: templates.load_template("writing", name, prompt_directory, required=placeholders)
        for name, placeholders in PLACEHOLDERS.items()
    }


def build_story_template(texts: Mapping[str, str], condition: str, *, has_premise: bool) -> str:
    """Build the story template, in which `condition` affects only the constraints paragraph."""
    values = {
        "words": "{words}",
        "premise": f"\n\n{texts['premise']}" if has_premise else "",
        "constraints": f"\n\n{texts['assigned']}" if condition == "assigned" else "",
    }
    return templates.fill_template(texts["story"], values)


def render_message(template: str, inputs: JsonObject, constraints: Sequence[str]) -> str:
    numbered_list = "\n".join(f"{number}. {text}" for number, text in enumerate(constraints, 1))
    return templates.fill_template(template, inputs | {"constraints": numbered_list})


def _build_object_schema(fields: JsonObject) -> JsonObject:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


# Uses only keywords that every provider accepts. SQL checks the numbers and the quotations.
SCHEMA = _build_object_schema(
    {"checks": {"type": "array", "items": _build_object_schema(CHECK_FIELDS)}}
)


def build_constrained_schema(story: str, check_count: int) -> JsonObject:
    """Constrain decoding to checks 1 to `check_count`, with evidence copied from `story`."""
    fields = CHECK_FIELDS | {"evidence": {"type": "string", "x-quotes": story}}
    check_numbers = range(1, check_count + 1)
    items = [_build_object_schema(fields | {"number": {"const": n}}) for n in check_numbers]
    bounds = {"minItems": check_count, "maxItems": check_count}
    return _build_object_schema({"checks": {"type": "array", "prefixItems": items, **bounds}})
