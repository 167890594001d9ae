"""Each step's response schema, with the FactUEP paper's fields in the paper's order.

The schemas use only features that every provider supports: closed objects, required fields,
lower-case enums and unbounded numbers. SQL checks the ranges.
"""

import json

from storyprobe.tasks.similarity.methods import ASPECTS, SCORING_STEPS, get_reviewed_step
from storyprobe_collectors.json_values import JsonObject

STORIES = {"anchor": "the anchor", "story_a": "story A", "story_b": "story B"}
# Each extraction step's field name and description.
EXTRACTIONS = {
    "extract_theme": ("abstract_theme", "the abstract themes"),
    "extract_course": ("course_of_action", "the abstract events in their order"),
    "extract_outcomes": ("outcome", "the outcomes"),
}
UNSCORED_STEPS = ("basic_decomposition", "abstract")
BOUNDS_BY_TYPE = {"number": {"minimum": 0, "maximum": 1}, "array": {"minItems": 1, "maxItems": 8}}


def _build_field(json_type: str, description: str, **keywords: object) -> JsonObject:
    return {"type": json_type, **keywords, "description": description}


def _build_aspect_fields(step: str, aspect: str, phrase: str) -> JsonObject:
    fields = {}
    if step != "abstract":
        for story, story_label in STORIES.items():
            prefix = "anchor_story" if (step, story) == ("basic_decomposition", "anchor") else story
            fields[f"{prefix}_{aspect}"] = _build_field("string", f"the {phrase} of {story_label}")
    choices = ["a", "b"]
    if step not in UNSCORED_STEPS:
        choices.append("none")
        for side in "ab":
            description = f"likeness of story {side.upper()} to the anchor in {phrase}, 0 to 1"
            fields[f"{aspect}_sim_{side}"] = _build_field("number", description)
    closer_field = _build_field("string", f"the story nearer in {phrase}", enum=choices)
    return fields | {f"closer_by_{aspect}": closer_field}


def _build_fields(step: str, aspects: dict[str, str]) -> JsonObject:
    if step in EXTRACTIONS:
        name, description = EXTRACTIONS[step]
        items = {"type": "string"}
        return {name: _build_field("array", f"{description}, 2 to 5 words each", items=items)}
    closer_field = _build_field("string", "the story nearer to the anchor overall", enum=["a", "b"])
    if step == "no_monologue":
        return {"closer": closer_field}
    if get_reviewed_step(step):
        description = "one sentence on what in the structure, not genre, decided it"
        return {"closer": closer_field, "why": _build_field("string", description)}
    fields: JsonObject = {}
    for aspect, phrase in aspects.items():
        fields |= _build_aspect_fields(step, aspect, phrase)
    if step == "reordered":
        fields["closer"] = closer_field  # The merge below preserves this key position.
    if step in SCORING_STEPS and step != "no_contribution":
        for aspect, phrase in aspects.items():
            description = f"whether the {phrase} weighed in your overall choice"
            fields[f"{aspect}_contributes"] = _build_field("boolean", description)
            if step != "no_why":
                description = "if it did, the reason in 2 to 5 words; if not, an empty string"
                fields[f"{aspect}_why_2to5"] = _build_field("string", description)
    description = f"briefly, {'which aspects decided it and why' if aspects else 'what decided it'}"
    return fields | {"explanation": _build_field("string", description), "closer": closer_field}


def build_schema(step: str, aspects: dict[str, str] = ASPECTS) -> JsonObject:
    fields = _build_fields(step, aspects)
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def add_bounds(schema: JsonObject) -> JsonObject:
    """Return `schema` with the value and length bounds that constrained decoding enforces."""
    properties = schema["properties"].items()
    fields = {name: field | BOUNDS_BY_TYPE.get(field["type"], {}) for name, field in properties}
    return schema | {"properties": fields}


def describe_fields(schema: JsonObject) -> str:
    """List the fields for the prompt, as some providers do not pass the schema to the model."""
    lines = []
    for name, field in schema["properties"].items():
        type_name = "list of strings" if field["type"] == "array" else field["type"]
        choices = " or ".join(map(json.dumps, field.get("enum", ())))
        lines.append(f'- "{name}" ({choices or type_name}): {field["description"]}')
    return "\n".join(lines)
