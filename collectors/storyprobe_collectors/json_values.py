"""Helpers for JSON with a server-defined structure."""

import json
from typing import Any

type JsonObject = dict[str, Any]


def parse_json(text: str | bytes) -> Any:
    """Return None if `text` is not valid JSON."""
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None


def get_json_path(node: Any, *path: str | int) -> Any:
    """Return the value at `path`, or None if the path does not exist."""
    try:
        for key in path:
            node = node[key]
    except LookupError, TypeError:
        return None
    return node


def drop_unset_fields(**fields: Any) -> JsonObject:
    """Return `fields` without None and empty values, because providers reject null fields."""
    return {key: value for key, value in fields.items() if value not in (None, {}, "")}
