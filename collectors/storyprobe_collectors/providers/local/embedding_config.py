"""Reads an embedding model's pooling and prefix. Wrong values would silently lower accuracy."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from storyprobe_collectors.config.base import StrictConfigModel

POOLING_FILE = "1_Pooling/config.json"
PROMPTS_FILE = "config_sentence_transformers.json"
CONFIG_FILES = [POOLING_FILE, PROMPTS_FILE, "modules.json", "config.json", "README.md"]
POOLING_FLAGS = {"mean": "mean_tokens", "cls": "cls_token", "lasttoken": "lasttoken"}
# The ONNX exports of these models omit POOLING_FILE.
MEAN_POOLING_MODELS = r"\ball-(minilm|mpnet)-|\be5-(small|base|large)"
# These models document their prefix only in the model card.
E5_MODELS = r"\be5-(small|base|large)(?!\S*instruct)"
PREFIX_HINTS = r"""["'`](search_query|query|instruct): |nomic-embed|instructor-|\be5-\S*instruct"""


class EmbeddingOptions(StrictConfigModel):
    pooling: Literal["mean", "cls", "lasttoken"] | None = None
    prefix: str | None = None


def read_config(directory: Path, source: str, options: EmbeddingOptions) -> tuple[str, str]:
    """Return the pooling mode and the prefix. `options` overrides the repository's files."""
    for module in _read_json(directory / "modules.json"):
        if module["type"].rpartition(".")[2] not in ("Transformer", "Pooling", "Normalize"):
            raise ValueError(f"the ONNX export omits the module {module['type']}.")
    model_names = f"{source} {_read_json(directory / 'config.json').get('_name_or_path')}".lower()
    pooling_config = _read_json(directory / POOLING_FILE)
    prefix = _detect_prefix(directory, model_names) if options.prefix is None else options.prefix
    if prefix and not pooling_config.get("include_prompt", True):
        raise ValueError(f"prefix={prefix!r} with include_prompt=false is not supported.")
    return options.pooling or _detect_pooling(pooling_config, model_names), prefix


def _detect_pooling(config: dict[str, Any], model_names: str) -> str:
    if not config and re.search(MEAN_POOLING_MODELS, model_names):
        return "mean"
    flags = [key for key, value in config.items() if key.startswith("pooling_mode_") and value]
    for mode, flag in POOLING_FLAGS.items():
        if flags == [f"pooling_mode_{flag}"] or config.get("pooling_mode") in (mode, [mode]):
            return mode
    raise ValueError(
        f"{POOLING_FILE} does not specify one of {', '.join(POOLING_FLAGS)}. Set the mode that the"
        ' model card specifies: extra_body = { pooling = "cls" }'
    )


def _detect_prefix(directory: Path, model_names: str) -> str:
    config = _read_json(directory / PROMPTS_FILE)
    prompts = config.get("prompts") or {}
    for key in ("STS", "sts", config.get("default_prompt_name")):
        if key in prompts:
            return str(prompts[key])
    if re.search(E5_MODELS, model_names):
        return "query: "
    card_path = directory / "README.md"
    model_card = card_path.read_text("utf-8", "replace") if card_path.is_file() else ""
    if any(prompts.values()) or re.search(PREFIX_HINTS, f"{model_names} {model_card.lower()}"):
        raise ValueError(
            "the model requires an input prefix, but its configuration defines none for text"
            ' similarity. Set it from the model card, or to "": extra_body = { prefix = "query: " }'
        )
    return ""


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
