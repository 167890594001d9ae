"""The write-ahead journal. Each record is appended to a file, and loaded into `raw` later."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from pydantic_core import to_json

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.storage.records import Record

FORMAT_VERSION = 1
MAX_SEGMENT_BYTES = 4 * 2**20
# A segment is open while its writer may append to it, and sealed afterwards.
OPEN_SUFFIX = ".open"
SEALED_SUFFIX = ".jsonl"


def get_journal_directory(warehouse_path: Path) -> Path:
    return warehouse_path.with_name(warehouse_path.name + ".journal")


def list_segments(warehouse_path: Path) -> list[Path]:
    paths = get_journal_directory(warehouse_path).glob("*")
    return sorted(path for path in paths if path.suffix in (OPEN_SUFFIX, SEALED_SUFFIX))


def encode_record(record: Record) -> bytes:
    return to_json({record.table: vars(record)}) + b"\n"


def log_lock_wait() -> None:
    logging.getLogger(__name__).warning("Another process is collecting this study. Waiting...")


def _sync_and_close(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Journal:
    """Appends `{"table": row}` lines to segment files. Its methods are thread-safe."""

    def __init__(self, directory: Path, writer_id: str) -> None:
        self._directory = directory
        self._writer_id = writer_id
        self._lock = threading.Lock()
        # The open segment's path and file descriptor.
        self._segment: tuple[Path, int] | None = None
        self._segment_bytes = 0

    def append(self, record: Record) -> None:
        """Write `record`, which then survives a process crash. Power loss requires `sync`."""
        line = encode_record(record)
        with self._lock, self._translate_os_errors():
            self._write_line(line)
        if self._segment_bytes >= MAX_SEGMENT_BYTES:
            self.seal_segment()

    def sync(self) -> None:
        """Flush all appended records to disk with fsync, without blocking `append`."""
        with self._lock:
            if not self._segment:
                return
            descriptor = os.dup(self._segment[1])
        with self._translate_os_errors():
            _sync_and_close(descriptor)

    def seal_segment(self) -> None:
        with self._lock, self._translate_os_errors():
            if self._segment:
                path, descriptor = self._segment
                self._segment = None
                self._segment_bytes = 0
                _sync_and_close(descriptor)
                path.rename(path.with_suffix(SEALED_SUFFIX))

    @contextmanager
    def _translate_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"Cannot write to {self._directory}: {error.strerror}. Earlier responses are"
                " stored. Free disk space and collect again."
            ) from None

    def _write_line(self, line: bytes) -> None:
        if self._segment is None:
            stem = f"{time.time_ns()}-{uuid4().hex[:8]}.{self._writer_id}.v{FORMAT_VERSION}"
            path = self._directory / (stem + OPEN_SUFFIX)
            self._segment = path, os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
            # Otherwise a power loss could drop the directory entry.
            _sync_and_close(os.open(self._directory, os.O_RDONLY))
        _, descriptor = self._segment
        written_bytes = 0
        try:
            while written_bytes < len(line):
                written_bytes += os.write(descriptor, line[written_bytes:])
        except OSError:
            # A partial line would corrupt the next line if disk space became available.
            os.ftruncate(descriptor, self._segment_bytes)
            raise
        self._segment_bytes += written_bytes


@contextmanager
def open_journal(warehouse_path: Path, study: str) -> Iterator[Journal]:
    """Open the journal under an exclusive lock on `study`, so that no request is sent twice."""
    from filelock import FileLock, Timeout

    directory = get_journal_directory(warehouse_path)
    directory.mkdir(parents=True, exist_ok=True)
    writer_id = hash_content(study)
    lock = FileLock(directory / f"{writer_id}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log_lock_wait()
        lock.acquire()
    journal = Journal(directory, writer_id)
    try:
        for abandoned_path in directory.glob(f"*.{writer_id}.*{OPEN_SUFFIX}"):
            abandoned_path.rename(abandoned_path.with_suffix(SEALED_SUFFIX))
        yield journal
    finally:
        try:
            journal.seal_segment()
        finally:
            lock.release()
