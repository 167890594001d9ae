"""Model files and `extra_body` options, shared by the chat and embedding providers."""

import hashlib
import os
from pathlib import Path

from pydantic import ValidationError

from storyprobe_collectors.config.base import StrictConfigModel
from storyprobe_collectors.config.model import DirectoryModelConfig, ModelConfig
from storyprobe_collectors.errors import UserError

# Hugging Face libraries read these on import. Hub kernels are code that a model's config can name.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", USE_HUB_KERNELS="NO")
# Lets torch use huge pages on Linux, which halves the page fault time of a long prefill.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def parse_extra_body[Options: StrictConfigModel](
    options_class: type[Options], model: ModelConfig
) -> Options:
    try:
        return options_class.model_validate(model.extra_body or {})
    except ValidationError as validation_error:
        error = validation_error.errors()[0]
        key = ".".join(["extra_body", *map(str, error["loc"])])
        raise UserError(f"{key}: {error['msg'].removeprefix('Value error, ')}") from None


def resolve_directory(
    model: ModelConfig, source: str, patterns: list[str], revision: str | None
) -> Path:
    """Return the model's local directory, or a hub snapshot named after its commit hash."""
    if isinstance(model, DirectoryModelConfig):
        return model.directory
    from huggingface_hub import snapshot_download

    # `*` also matches slashes, and subdirectories duplicate the weights in other formats.
    exclusions = [] if any("/" in pattern for pattern in patterns) else ["*/*", "consolidated*"]
    try:
        directory = snapshot_download(
            source, revision=revision, allow_patterns=patterns, ignore_patterns=exclusions
        )
    except (OSError, ValueError) as error:
        raise UserError(f"{source!r} is not a directory, and cannot be fetched: {error}") from None
    return Path(directory)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
