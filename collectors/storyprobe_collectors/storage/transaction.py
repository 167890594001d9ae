"""Atomic writes to `raw` that bypass the journal, for imported data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from duckdb import DuckDBPyConnection

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage import raw, warehouse
from storyprobe_collectors.storage.journal import MAX_SEGMENT_BYTES, encode_record
from storyprobe_collectors.storage.records import Record


@dataclass
class Transaction:
    """Buffers records. Queries on `db` see the records that have been flushed."""

    db: DuckDBPyConnection
    _buffer: bytearray = field(default_factory=bytearray)

    def append(self, record: Record) -> None:
        self._buffer += encode_record(record)
        if len(self._buffer) >= MAX_SEGMENT_BYTES:
            self.flush()

    def flush(self) -> None:
        invalid_count = raw.load_lines(self.db, bytes(self._buffer))
        if invalid_count:
            raise UserError(f"{invalid_count:,} rows have a null in a required column of `raw`.")
        self._buffer.clear()


@contextmanager
def open_transaction(warehouse_path: Path) -> Iterator[Transaction]:
    with warehouse.open_read_write(warehouse_path) as db:
        db.execute("begin")
        transaction = Transaction(db)
        yield transaction
        transaction.flush()
        db.execute("commit")
