"""Batches with items that have no outcome yet. Their events let a new process resume them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from duckdb import DuckDBPyConnection

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage.journal import Journal
from storyprobe_collectors.storage.records import BatchEventRecord, IntentRecord
from storyprobe_collectors.storage.sql import fetch_rows


@dataclass
class OpenBatch:
    id: str
    study: str
    model: str
    # The items without an outcome, by attempt id.
    intents: dict[str, IntentRecord] = field(default_factory=dict)
    # The start time of the submission, or None if it has not started.
    submitted_at: datetime | None = None
    # Set once the provider has confirmed the submission.
    provider_id: str | None = None
    is_abandoned: bool = False

    def record_event(self, journal: Journal, state: str, detail: str = "") -> None:
        batch_keys = self.id, self.study, self.model
        journal.append(BatchEventRecord(*batch_keys, state, self.provider_id, detail or None))
        journal.sync()


def list_open_batches(db: DuckDBPyConnection, study: str) -> list[OpenBatch]:
    batches: dict[str, OpenBatch] = {}
    sql = """select model, attempt_id, request_id, created_at::text, is_paid, reserved_input_tokens,
        reserved_output_tokens, reserved_usd, batch_id
        from raw_open_intents where study = $study order by created_at"""
    for model, *values, batch_id in fetch_rows(db, sql, study=study):
        intent = IntentRecord(*values, batch_id=batch_id)  # type: ignore[misc]
        batch = batches.setdefault(batch_id, OpenBatch(batch_id, study, model))
        batch.intents[intent.attempt_id] = intent
    sql = """select batch_id, state, created_at, provider_batch_id from raw.batch_events
        where batch_id in $ids order by created_at"""
    for batch_id, state, created_at, provider_id in fetch_rows(db, sql, ids=batches):
        batch = batches[batch_id]
        batch.submitted_at = batch.submitted_at or created_at.replace(tzinfo=UTC)
        batch.provider_id = provider_id or batch.provider_id
        batch.is_abandoned = state == "written_off"
    return list(batches.values())


def settle_batch(
    db: DuckDBPyConnection, journal: Journal, study: str, batch_id: str, provider_id: str
) -> None:
    """Implement `--settle`: record `provider_id`, or abandon the batch if it is "none"."""
    batch = next((batch for batch in list_open_batches(db, study) if batch.id == batch_id), None)
    if not batch:
        raise UserError(f"Study {study!r} has no open batch {batch_id!r}. See `storyprobe status`.")
    if provider_id != "none":
        batch.provider_id = provider_id
    batch.record_event(journal, "written_off" if provider_id == "none" else "submitted", "by user")
