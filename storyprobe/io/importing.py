"""The import pipeline that all importers share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import click

from storyprobe.config.study import TaskConfig
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.request import Arm, Request
from storyprobe_collectors.storage import consistency, plans
from storyprobe_collectors.storage.records import AttemptRecord, RequestRecord
from storyprobe_collectors.storage.sql import fetch_rows
from storyprobe_collectors.storage.transaction import Transaction


class ImportedResponse(NamedTuple):
    request: Request
    body: str
    # Becomes part of the attempt id, so that importing a file again is idempotent.
    content_hash: str
    # The error to raise if the request has a different stored response.
    conflict_message: str = ""


@dataclass(frozen=True)
class ImportJob:
    """The import of one file, as one atomic transaction."""

    path: Path
    transaction: Transaction
    # From --study. `config` is set only if the option named a study file.
    study_name: str | None = None
    config: TaskConfig | None = None

    def store_arms(self, study: str, arms: Sequence[Arm]) -> dict[str, str]:
        """Store arms that are consistent with the study, and return attempt ids by request id."""
        consistency.check_stored_plan(self.transaction.db, study, arms)
        plans.store_documents_and_arms(self.transaction, [], arms)
        sql = "select request_id, attempt_id from raw_arm_attempts where arm_id in $arm_ids"
        return dict(fetch_rows(self.transaction.db, sql, arm_ids=[arm.id for arm in arms]))

    def store_responses(
        self, responses: Iterable[ImportedResponse], stored_ids: dict[str, str]
    ) -> int:
        """Store and count the `responses` not in `stored_ids`, the result of `store_arms`."""
        seen_ids = set()
        for request, body, content_hash, conflict_message in responses:
            attempt_id = hash_content(request.id) + content_hash
            if request.id in seen_ids or stored_ids.get(request.id, attempt_id) != attempt_id:
                raise UserError(conflict_message)
            seen_ids.add(request.id)
            if request.id not in stored_ids:
                self.transaction.append(RequestRecord.from_request(request))
                self.transaction.append(AttemptRecord(attempt_id, request.id, body))
        return len(seen_ids - stored_ids.keys())


class Importer(ABC):
    """An input format. A subclass is a dataclass with one field for each of its `options`."""

    options: ClassVar[Sequence[click.Option]] = ()
    # Whether the last recorded study file is reloaded when --study is a study name.
    rereads_study_file: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def matches_file(path: Path) -> bool: ...

    @abstractmethod
    def import_file(self, job: ImportJob) -> str:
        """Return a summary for the user."""


def build_chat_body(text: str, finish_reason: str = "stop", model: str | None = None) -> str:
    """Wrap imported text as a chat completion. The result is hashed into attempt ids."""
    choices = [{"message": {"content": text}, "finish_reason": finish_reason}]
    return json.dumps({"model": model, "choices": choices} if model else {"choices": choices})
