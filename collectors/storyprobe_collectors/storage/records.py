"""One record type for each table of `raw`. The field names are its column names."""

import json
import os
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import ClassVar, Protocol, Self, TypedDict

from storyprobe_collectors.identity import Document, hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, Request


def format_current_time() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat()


def generate_id() -> str:
    """Return a unique id. Ids sort by time, so the loader finds duplicates among recent rows."""
    return f"{time.time_ns() // 1_000_000:011x}{os.urandom(11).hex()[1:]}"


class Record:
    table: ClassVar[str]


class RecordSink(Protocol):
    """A journal, or an import's transaction."""

    def append(self, record: Record) -> None: ...


@dataclass(frozen=True)
class DocumentRecord(Record):
    table = "documents"
    document_id: str
    kind: str
    content: str

    @classmethod
    def from_document(cls, document: Document) -> Self:
        return cls(document.id, document.kind, document.content)


class ArmSize(TypedDict):
    arm_id: str
    units: int


@dataclass(frozen=True)
class PlanRecord(Record):
    table = "plans"
    study: str
    task: str
    is_synthetic: bool
    document_id: str
    definition: str
    arms: list[ArmSize]
    # `plans.append_plan` assigns `plan_id` and `planned_at`.
    plan_id: str = ""
    planned_at: str = ""

    def parse_definition(self) -> JsonObject:
        return dict(json.loads(self.definition))


@dataclass(frozen=True)
class ArmRecord(Record):
    table = "arms"
    arm_id: str
    study: str
    task: str
    model: str
    provider: str
    requested_model: str | None
    settings: str
    factors: str
    terms: str
    prompt_id: str
    system_prompt: str
    template: str
    response_schema: str | None

    @classmethod
    def from_arm(cls, arm: Arm) -> Self:
        return cls(
            arm_id=arm.id,
            study=arm.study.name,
            task=arm.study.task,
            model=arm.model.name,
            provider=arm.model.provider,
            requested_model=arm.model.model,
            settings=json.dumps(arm.model.get_settings()),
            factors=json.dumps(arm.factors),
            terms=json.dumps(arm.terms),
            prompt_id=hash_content(arm.system_prompt, arm.template),
            system_prompt=arm.system_prompt,
            template=arm.template,
            response_schema=json.dumps(arm.schema) if arm.schema else None,
        )


@dataclass(frozen=True)
class RequestRecord(Record):
    table = "requests"
    request_id: str
    arm_id: str
    unit: str
    options: list[int] | None
    inputs: str
    parent_attempt_id: str | None
    prompt_chars: int
    prompt_words: int

    @classmethod
    def from_request(cls, request: Request) -> Self:
        return cls(
            request_id=request.id,
            arm_id=request.arm.id,
            unit=request.unit,
            options=request.options,
            inputs=json.dumps(request.inputs),
            parent_attempt_id=request.parent_attempt_id,
            prompt_chars=len(request.arm.system_prompt) + len(request.prompt),
            prompt_words=request.word_count or request.arm.count_prompt_words(request.prompt),
        )


@dataclass(frozen=True)
class IntentRecord(Record):
    """Written before an attempt is sent, so that a crash leaves a record of its maximum cost."""

    table = "intents"
    attempt_id: str
    request_id: str
    created_at: str
    is_paid: bool
    reserved_input_tokens: int
    reserved_output_tokens: int
    # None for a free model or an unknown price.
    reserved_usd: float | None
    batch_id: str | None


@dataclass(frozen=True)
class AttemptRecord(Record):
    """raw.sql documents the columns."""

    table = "attempts"
    attempt_id: str
    request_id: str
    body: str
    started_at: str = field(default_factory=format_current_time)
    finished_at: str = field(default_factory=format_current_time)
    envelope: str = "openai"
    endpoint: str | None = None
    sent: str | None = None
    batch_id: str | None = None
    http_status: int | None = None
    failure: str | None = None
    is_oversized: bool | None = None
    billed_input_tokens: int | None = None
    billed_output_tokens: int | None = None
    price: dict[str, float | None] | None = None
    charged_usd: float | None = None


@dataclass(frozen=True)
class BatchEventRecord(Record):
    table = "batch_events"
    batch_id: str
    study: str
    model: str
    state: str
    provider_batch_id: str | None
    detail: str | None
    event_id: str = field(default_factory=generate_id)
    created_at: str = field(default_factory=format_current_time)
