"""Measure how language models handle stories."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from storyprobe.api import query, table, tables

__all__ = ["query", "table", "tables"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that it does not delay the CLI."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("storyprobe.api"), name)
