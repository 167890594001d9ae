import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager


class TaskSet:
    """Asyncio tasks that are cancelled together, including any that start afterwards."""

    def __init__(self, task_group: asyncio.TaskGroup) -> None:
        self._group = task_group
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_cancelled = False

    def start(self, coroutine: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = self._group.create_task(coroutine)
        task.add_done_callback(self._tasks.discard)
        self._track_task(task)
        return task

    def cancel(self) -> None:
        self._is_cancelled = True
        for task in self._tasks:
            task.cancel()

    @contextmanager
    def defer_cancellation(self) -> Iterator[None]:
        """Delay the cancellation of the current task until the block ends."""
        task = asyncio.current_task()
        assert task
        self._tasks.discard(task)
        try:
            yield
        finally:
            self._track_task(task)

    def _track_task(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        if self._is_cancelled:
            task.cancel()
