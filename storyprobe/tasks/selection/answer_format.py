"""The format of a model's picks, and the JSON schema of its response."""

from ipaddress import ip_address
from itertools import groupby
from typing import Literal
from urllib.parse import urlsplit

from duckdb import DuckDBPyConnection

from storyprobe.io.library import Constraint
from storyprobe_collectors.config.model import ModelConfig
from storyprobe_collectors.config.study import StudyConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.storage.sql import fetch_rows

type AnswerFormat = Literal["text", "numbers"]

PRIVATE_DOMAINS = (".local", ".localhost", ".lan", ".internal", ".home.arpa", ".ts.net")
TEXT_ENUM_MESSAGE = (
    "the model's stored runs were decoded over the constraints' texts, which biases picks by text"
    " prefix. Collect the runs under a new model `name`."
)
TEXT_SCHEMA_QUERY = """select model, bool_or(contains(response_schema, 'maxItems')),
    bool_or(arm_id in (select arm_id from raw_arm_attempts where failure is null))
from raw.arms
where study = $study and response_schema is not null and (factors ->> 'answer_format') is null
group by model"""


def is_constrained(model: ModelConfig) -> bool:
    """Return whether decoding is restricted to the offered constraints' numbers."""
    can_constrain = model.provider == "transformers" or _is_private_server(model)
    return bool(model.structured) and can_constrain


def uses_numbered_format(model: ModelConfig, requested_format: AnswerFormat | None) -> bool:
    if is_constrained(model) and requested_format == "text":
        raise UserError(
            f'Model {model.name!r}: answer_format = "text" cannot be combined with structured ='
            " true on a local model, whose picks are decoded as numbers. Remove either key."
        )
    return is_constrained(model) or requested_format == "numbers"


def is_numbered(factors: JsonObject) -> bool:
    return factors.get("answer_format") == "numbers"


def find_text_enum_models(db: DuckDBPyConnection, study: StudyConfig) -> list[str]:
    """List the models that cannot be resumed, because their schemas enumerate constraint texts."""
    models = {model.name: model for model in study.list_all_models() if model.structured}
    rows = fetch_rows(db, TEXT_SCHEMA_QUERY, study=study.name) if models else []
    # A schema is not hashed, so a hosted model's new requests would extend its stored arms.
    return [
        name
        for name, has_item_limit, has_responses in rows
        if name in models and (has_responses if is_constrained(models[name]) else has_item_limit)
    ]


def build_schema(model: ModelConfig, factors: JsonObject, options: list[Constraint]) -> JsonObject:
    """Build the response schema, or only its arm-level part if `options` is empty.

    Constraint texts are never enumerated: token masking gives each branch of their prefix tree
    equal weight, which penalizes constraints that share a prefix.
    """
    if not is_numbered(factors):
        string_schema = {"type": "string"}
        pick_schema = _build_object_schema(constraint=string_schema, reason=string_schema)
        array_schema = {"type": "array", "items": pick_schema}
        return _build_object_schema(selections=array_schema, compatibility=string_schema)
    if not is_constrained(model):
        return _build_object_schema(selections={"type": "array", "items": {"type": "integer"}})
    return _build_object_schema(selections=_build_constrained_array_schema(model, factors, options))


def _build_constrained_array_schema(
    model: ModelConfig, factors: JsonObject, options: list[Constraint]
) -> JsonObject:
    is_in_process = model.provider == "transformers"
    pick_count = factors["budget"]
    # The marts detect constrained decoding by `minItems`, so it is set even without a budget.
    min_pick_count = pick_count or int(is_in_process)
    schema: JsonObject = {"type": "array", "items": {"type": "integer"}, "minItems": min_pick_count}
    if not options:
        return schema
    schema["maxItems"] = pick_count or len(options)
    schema["items"]["enum"] = list(range(1, len(options) + 1))
    if is_in_process:
        schema["x-distinct"] = True
    if is_in_process and factors["quota"]:
        element_blocks = groupby(enumerate(options, 1), lambda pair: pair[1].element)
        schema["x-quotas"] = [
            {"values": [number for number, _ in block], "limit": factors["quota"]}
            for _, block in element_blocks
        ]
    return schema


def _is_private_server(model: ModelConfig) -> bool:
    """Detect llama.cpp, Ollama or vLLM by the host name, which cannot change within a study."""
    host = urlsplit(model.base_url or "").hostname or ""
    try:
        is_private = not ip_address(host).is_global
    except ValueError:
        is_private = "." not in host or host.endswith(PRIVATE_DOMAINS)
    return model.provider == "openai-compatible" and is_private


def _build_object_schema(**properties: JsonObject) -> JsonObject:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
