"""A file in the study's directory that locates its paid responses, to prevent duplicate billing.

Its three lines are the first paid attempt id, the latest paid attempt id and the warehouse path. A
warehouse that contains both attempts also contains all intermediate attempts.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.request import Plan
from storyprobe_collectors.storage.journal import get_journal_directory, log_lock_wait
from storyprobe_collectors.storage.sql import fetch_rows


@contextmanager
def lock_study_file(path: Path) -> Iterator[None]:
    """Serialize collectors across warehouses, so that each reads an up-to-date marker."""
    with path.open("rb") as file:
        # Some network file systems cannot lock a file that is open only for reading.
        with suppress(OSError):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log_lock_wait()
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


class CollectionMarker:
    def __init__(self, plan: Plan, warehouse_path: Path) -> None:
        self._study_name = plan.study.name
        self._warehouse_path = warehouse_path
        self._path = plan.path.with_name(f".{self._study_name}.collected")
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        self._first_id, self._latest_id, db_path = map(os.fsdecode, [*lines, b"", b"", b""][:3])
        self._marked_path = (self._path.parent / db_path).resolve()

    def describe_missing_responses(self, db: DuckDBPyConnection | None) -> str | None:
        """Return a message if this warehouse lacks responses that the marker records."""
        if not self._latest_id or (db and self._has_marked_attempts(db)):
            return None
        marked_path = self._marked_path
        if marked_path != self._warehouse_path and marked_path.exists():
            advice = f"The responses are in {marked_path}. Set STORYPROBE_DB to that path"
        else:
            advice = (
                f"The last known paths are {marked_path} and {get_journal_directory(marked_path)}"
                ". Restore both, or move both and set STORYPROBE_DB to the new path"
            )
        return (
            f"Study {self._study_name!r} has paid responses that {self._warehouse_path} lacks."
            f" {advice}. Or import a bundle of the study. To resend at full cost, pass --fresh."
        )

    def update_location(self, db: DuckDBPyConnection) -> None:
        """Point the marker to this warehouse if the warehouse has moved or there is no marker."""
        if self._latest_id and self._has_marked_attempts(db):
            self.mark_paid_attempt(self._latest_id)
            return
        # An existing marker changes only with a paid attempt, which --fresh may never make.
        sql = """select coalesce(min(attempt_id), ''), max(attempt_id) from raw_arm_intents
            semi join (select attempt_id from raw.attempts where failure is null) using (attempt_id)
            where study = $study and (is_paid or reserved_usd > 0)"""
        [(self._first_id, latest_id)] = fetch_rows(db, sql, study=self._study_name)
        if latest_id and not self._latest_id:
            self.mark_paid_attempt(latest_id)

    def check_writable(self) -> None:
        try:
            self._path.touch()
        except OSError as error:
            raise UserError(
                f"Cannot write {self._path} ({error.strerror}), the marker file that prevents"
                " duplicate billing. Copy the study to a writable directory. Nothing was sent."
            ) from None

    def mark_paid_attempt(self, attempt_id: str) -> None:
        self._first_id = self._first_id or attempt_id
        self._latest_id = attempt_id
        self._marked_path = self._warehouse_path
        relative_path = os.path.relpath(self._warehouse_path, self._path.parent)
        # Overwritten in place, so that SIGKILL cannot leave it empty. Write errors are not fatal.
        with suppress(OSError), self._path.open("r+b" if self._path.exists() else "wb") as file:
            file.write(os.fsencode(f"{self._first_id}\n{attempt_id}\n{relative_path}\n"))
            file.truncate()

    def _has_marked_attempts(self, db: DuckDBPyConnection) -> bool:
        # An intent suffices for a batch, which can be fetched again. It also suffices at the same
        # path, where a missing response means a power loss rather than a missing journal.
        sql = """select attempt_id from raw.attempts where attempt_id in $ids
            union select attempt_id from raw.intents
            where attempt_id in $ids and (batch_id is not null or $is_same_path)"""
        ids = {self._first_id, self._latest_id}
        is_same_path = self._marked_path == self._warehouse_path
        return len(fetch_rows(db, sql, ids=ids, is_same_path=is_same_path)) == len(ids)
