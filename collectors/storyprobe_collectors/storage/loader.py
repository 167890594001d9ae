"""Background threads that sync the journal and load it into the warehouse during a collection."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage import raw, warehouse
from storyprobe_collectors.storage.journal import Journal

SYNC_INTERVAL_SECONDS = 1
LOAD_INTERVAL_SECONDS = 15


@contextmanager
def load_in_background(
    journal: Journal, warehouse_path: Path, notify: Callable[[str], None]
) -> Iterator[None]:
    """Sync and load `journal` periodically. Records remain in it until a load succeeds."""
    stop_event = threading.Event()

    def load_journal(lock_timeout_seconds: float = 0) -> None:
        journal.seal_segment()
        with (
            suppress(raw.JournalLoadError),
            warehouse.connect(warehouse_path, lock_timeout_seconds=lock_timeout_seconds) as db,
        ):
            raw.prepare_schema(db)
            warehouse.limit_memory_and_threads(db)
            raw.load_journal(db, warehouse_path)
            return
        # Very large bodies need the default memory limit.
        with warehouse.open_read_write(warehouse_path, lock_timeout_seconds):
            pass

    def run_periodically(interval_seconds: float, action: Callable[[], None]) -> None:
        while not stop_event.wait(interval_seconds):
            with suppress(UserError, OSError, duckdb.Error):
                action()

    schedule = [(SYNC_INTERVAL_SECONDS, journal.sync), (LOAD_INTERVAL_SECONDS, load_journal)]
    threads = [threading.Thread(target=run_periodically, args=a, daemon=True) for a in schedule]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop_event.set()
        for thread in threads:
            thread.join()
    try:
        load_journal(warehouse.SHORT_LOCK_TIMEOUT_SECONDS)
    except (UserError, OSError) as error:
        reason = str(error).splitlines()[0]
        notify(f"{reason}\nThe responses are in the journal, and the next command loads them.")
