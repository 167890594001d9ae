"""Story texts by id, in a temporary file so that a large data set need not fit in memory."""

import os
import weakref
from collections.abc import Iterator, Mapping
from tempfile import TemporaryFile

from storyprobe_collectors.identity import hash_content


class StoryStore(Mapping[str, str]):
    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: dict[str, tuple[int, int]] = {}
        self.byte_count = 0

    def add_story(self, text: str) -> str:
        story_id = hash_content("story", text)
        if story_id not in self._spans:
            byte_length = self._file.write(text.encode())
            self._spans[story_id] = (self.byte_count, byte_length)
            self.byte_count += byte_length
        return story_id

    def __getitem__(self, story_id: str) -> str:
        offset, byte_length = self._spans[story_id]
        self._file.flush()
        return os.pread(self._file.fileno(), byte_length, offset).decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)
