"""Content-derived ids. Stored responses depend on these formats and labels: never change them."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

TASK_TERM = "the task"
SIMULATED_TERM = "whether the models are simulated"


class StudyIdentity(NamedTuple):
    """The properties of a study that every arm id includes."""

    name: str
    task: str
    # None for an arm that is valid in both simulated and real studies.
    is_synthetic: bool | None


@dataclass(frozen=True)
class Document:
    """A library, data set or story, stored once under its content hash."""

    kind: str
    content: str

    @cached_property
    def id(self) -> str:
        return hash_content(self.kind, self.content)


def hash_content(*parts: object) -> str:
    """Return a deterministic, platform-independent hash of `parts`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def format_model_term(model_name: str) -> str:
    return f"model {model_name!r}"


def format_request_id(arm_id: str, unit: str) -> str:
    return f"{arm_id}-{unit}"


def parse_request_id(request_id: str) -> tuple[str, str]:
    """Return the arm id and the unit, neither of which contains a hyphen."""
    arm_id, _, unit = request_id.partition("-")
    return arm_id, unit
