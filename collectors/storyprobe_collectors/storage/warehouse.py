"""Connections to the warehouse file, which only one process can write at a time."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage import raw
from storyprobe_collectors.storage.journal import get_journal_directory, list_segments
from storyprobe_collectors.storage.sql import has_table, quote_literal

# DuckDB's default would put a gigabyte of responses in one row group: one thread would read it all,
# and each append would rewrite it.
ROW_GROUP_SIZE = 2048
# R packages and database browsers use older DuckDB. A file keeps the version it was created with.
STORAGE_VERSION = "v1.4.0"
LOCK_TIMEOUT_SECONDS = 60
SHORT_LOCK_TIMEOUT_SECONDS = 2
COPY_TIMEOUT_SECONDS = 300


class WarehouseLockedError(UserError):
    """Another process holds the warehouse's lock."""


def has_warehouse(path: Path) -> bool:
    return path.exists() or bool(list_segments(path))


def connect(
    path: Path, *, read_only: bool = False, lock_timeout_seconds: float = LOCK_TIMEOUT_SECONDS
) -> DuckDBPyConnection:
    """Return a connection, which locks out other processes until it is closed."""
    db = duckdb.connect()
    attach_warehouse(db, path, read_only, lock_timeout_seconds)
    return db


def attach_warehouse(
    db: DuckDBPyConnection, path: Path, read_only: bool, lock_timeout_seconds: float
) -> None:
    """Attach the file as the default database, with the alias `warehouse`."""
    deadline = time.monotonic() + lock_timeout_seconds
    path.parent.mkdir(parents=True, exist_ok=True)
    db.execute(
        f"""set autoinstall_known_extensions = false;
        set enable_progress_bar = false;
        set temp_directory = {quote_literal(f"{path}.tmp")};
        set memory_limit = {quote_literal(os.environ.get("STORYPROBE_MEMORY") or "2GB")}"""
    )
    if _is_missing_or_empty(path):
        _create_file(path)
    options = "read_only" if read_only else f"row_group_size {ROW_GROUP_SIZE}"
    while True:
        try:
            db.execute(f"attach {quote_literal(path)} as warehouse ({options}); use warehouse")
            return
        except duckdb.Error as error:
            if not re.search(r"\block\b|handle conflict", str(error).replace(str(path), "")):
                raise UserError(f"Cannot open {path}: {error}") from None
            if time.monotonic() >= deadline:
                message = f"{path} is locked by another process. Stop that process.\n{error}"
                raise WarehouseLockedError(message) from None
            time.sleep(0.05)


def limit_memory_and_threads(db: DuckDBPyConnection) -> None:
    """Limit `db` to 96 MB and one thread, for the long-running collector process."""
    db.execute("set memory_limit = '96MB'; set threads = 1")


@contextmanager
def open_read_write(
    path: Path, lock_timeout_seconds: float = LOCK_TIMEOUT_SECONDS
) -> Iterator[DuckDBPyConnection]:
    """Open the warehouse with the journal loaded."""
    with connect(path, lock_timeout_seconds=lock_timeout_seconds) as db:
        raw.prepare_schema(db)
        raw.load_journal(db, path)
        yield db


@contextmanager
def open_read_only(path: Path) -> Iterator[DuckDBPyConnection]:
    """Open the warehouse with the journal loaded, or a temporary copy if it is locked."""
    timeout_seconds = SHORT_LOCK_TIMEOUT_SECONDS
    try:
        if list_segments(path) or _is_missing_or_empty(path):
            with open_read_write(path, timeout_seconds):
                pass
        db = connect(path, read_only=True, lock_timeout_seconds=timeout_seconds)
        if not has_table(db, "raw", "format"):  # The process that created the file was killed.
            db.close()
            db = connect(path, lock_timeout_seconds=timeout_seconds)
    except WarehouseLockedError:
        with TemporaryDirectory() as directory, open_read_only(_copy_files(path, directory)) as db:
            yield db
        return
    with db:
        raw.prepare_schema(db)
        yield db


def _is_missing_or_empty(path: Path) -> bool:
    return not path.exists() or path.stat().st_size == 0


def _create_file(path: Path) -> None:
    """Create the file atomically, so that a full disk or Ctrl-C leaves no partial file."""
    from filelock import FileLock

    directory = get_journal_directory(path)
    directory.mkdir(exist_ok=True)
    with FileLock(directory / "create.lock"), TemporaryDirectory(dir=directory) as temp_directory:
        temp_path = Path(temp_directory, "new.duckdb")
        with duckdb.connect() as db:
            db.execute(f"attach {quote_literal(temp_path)} (storage_version '{STORAGE_VERSION}')")
        if _is_missing_or_empty(path):
            temp_path.replace(path)


def _copy_files(path: Path, directory: str) -> Path:
    """Copy a consistent snapshot of `path` to `directory`, and load the journal into the copy."""
    copy_path = Path(directory, path.name)
    wal_path = path.with_name(path.name + ".wal")

    def stat_files() -> dict[Path, tuple[int, int]]:
        stats = {file: file.stat() for file in (path, wal_path) if file.exists()}
        return {file: (stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}

    deadline = time.monotonic() + COPY_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        # A file disappears when the lock holder checkpoints or loads the journal.
        with suppress(FileNotFoundError):
            initial_stats = stat_files()
            time.sleep(0.2)
            Path(directory, wal_path.name).unlink(missing_ok=True)
            for file in initial_stats:
                shutil.copy(file, directory)
            if stat_files() != initial_stats:
                continue
            with connect(copy_path) as db:
                raw.prepare_schema(db)
                raw.load_journal(db, path, keep_files=True)
            if stat_files() == initial_stats:
                return copy_path
    raise WarehouseLockedError(f"Copying {path} timed out after {COPY_TIMEOUT_SECONDS} s.")
