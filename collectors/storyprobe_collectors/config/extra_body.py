"""Provider-specific request fields. Fields that affect the budget are reserved."""

import json

from storyprobe_collectors.json_values import JsonObject

# Objects that storyprobe also populates. Fields from `extra_body` are merged into them.
MERGED_OBJECTS = ("generationConfig", "thinkingConfig", "output_config", "thinking")
# Every object in which servers read request settings.
NESTED_OBJECTS = (*MERGED_OBJECTS, "extra_body", "options", "parameters", "sampling_params")
# Maps the reason that a field is reserved to the field's names across providers.
RESERVED_FIELDS = {
    "the field would override the model. Use `model`": "model models route fallbacks",
    "the field would override the prompt. Use `prompts`": (
        "messages contents prompt input system system_instruction instructions cached_content"
    ),
    "the field would override the output limit. Use `max_output_tokens`": (
        "max_tokens max_completion_tokens max_output_tokens max_new_tokens n_predict num_predict"
        " max_tokens_to_sample prediction"
    ),
    "each request must return exactly one complete response": (
        "n best_of candidate_count n_cmpl stream stream_options"
    ),
    "tool fees cannot be counted against the budget": (
        "tools functions plugins web_search_options search_parameters enable_search mcp_servers"
    ),
    "stored fields cannot contain an API key or URL. Use `api_key_env` and `base_url`": (
        "api_key authorization api_base base_url headers extra_headers"
    ),
}
# Fields that change the price per token, which invalidates the listed price.
PRICE_FIELDS = "service_tier speed inference_geo cache_control"


def check_extra_body(fields: JsonObject, study_keys: list[str], has_price: bool) -> None:
    """Raise ValueError for a reserved field. Fields named in `study_keys` are reserved too."""
    try:
        json.dumps(fields, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"`extra_body` keys {list(fields)} must be valid JSON: {error}") from None
    reserved_fields = RESERVED_FIELDS | {
        "use the study key of the same name": " ".join(study_keys),
        "the field changes the token price. Set `price`": "" if has_price else PRICE_FIELDS,
    }
    nested_objects = {_normalize_name(name): name for name in NESTED_OBJECTS}
    for key, value in fields.items():
        for reason, field_names in reserved_fields.items():
            if _normalize_name(key) in _normalize_name(field_names).split():
                raise ValueError(f"`extra_body` cannot set {key!r}: {reason}")
        object_name = nested_objects.get(_normalize_name(key))
        # Any other value could replace the object that contains the output limit.
        if object_name in MERGED_OBJECTS and (key != object_name or not isinstance(value, dict)):
            raise ValueError(f"in `extra_body`, {key!r} must be a table named {object_name!r}")
        if object_name and isinstance(value, dict):
            check_extra_body(value, study_keys, has_price)


def merge_extra_body(parameters: JsonObject, fields: JsonObject) -> JsonObject:
    return parameters | {
        key: merge_extra_body(parameters.get(key, {}), value) if key in MERGED_OBJECTS else value
        for key, value in fields.items()
    }


def _normalize_name(name: str) -> str:
    """Remove case and separators, because servers spell field names differently."""
    return name.casefold().replace("_", "").replace("-", "")
