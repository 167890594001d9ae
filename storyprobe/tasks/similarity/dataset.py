"""Reads a study's triples and stories, which are identified by content and not by row."""

import json
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic_core import from_json

from storyprobe.io.rows import Row, stream_rows
from storyprobe.io.values import is_missing
from storyprobe.tasks.similarity.story_store import StoryStore
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document, hash_content
from storyprobe_collectors.json_values import JsonObject

TEXT_COLUMNS = ("anchor_text", "text_a", "text_b")
ID_KEYS = ("anchor_id", "a_id", "b_id")
LABEL_COLUMN = "text_a_is_closer"
OPPOSITE_LABELS = {"A": "B", "B": "A", None: None}
MAX_FILE_MB = 500
MAX_STORY_CHARS = 100_000
MAX_EXTRA_CHARS = 1_000
# Submission rows are matched by row number, so empty rows are retained.
stream_table = partial(stream_rows, max_mb=MAX_FILE_MB, keep_empty_rows=True)


class OrderedTriple(NamedTuple):
    """Three story ids in the order presented to a judge, and the label for that order."""

    story_ids: tuple[str, str, str]
    label: str | None


@dataclass(frozen=True)
class Dataset:
    # The triples and the Track B stories as JSON, with an id for each story.
    document: Document
    texts: StoryStore
    warnings: list[str]

    @cached_property
    def triples(self) -> dict[str, OrderedTriple]:
        return {
            row["key"]: OrderedTriple((row["anchor_id"], row["a_id"], row["b_id"]), row["label"])
            for row in from_json(self.document.content, cache_strings="keys")["triples"]
            if row["key"]
        }

    @cached_property
    def swapped_triples(self) -> dict[str, OrderedTriple]:
        return {
            hash_content(anchor + b + a): OrderedTriple((anchor, b, a), OPPOSITE_LABELS[label])
            for (anchor, a, b), label in self.triples.values()
        }

    @cached_property
    def track_b_ids(self) -> list[str]:
        return list(filter(None, from_json(self.document.content, cache_strings="keys")["stories"]))


def build_entry(ids: list[str | None], label: str | None, columns: JsonObject | None) -> JsonObject:
    anchor, a, b = ids
    entry: JsonObject = {**dict(zip(ID_KEYS, ids, strict=True)), "label": label, "key": None}
    if anchor and a and b:
        entry |= {"key": hash_content(anchor + a + b), "swapped_key": hash_content(anchor + b + a)}
    return entry | {"columns": columns} if columns else entry


def build_document(entries: list[JsonObject], track_b_ids: list[str | None]) -> Document:
    content = {"triples": entries, "stories": track_b_ids}
    return Document("triples", json.dumps(content, separators=(",", ":")))


def read_dataset(data_path: Path, stories_path: Path | None, limit: int | None) -> Dataset:
    texts = StoryStore()
    oversized_columns = set[str]()
    entries = []
    for row in islice(stream_table(data_path, TEXT_COLUMNS, [LABEL_COLUMN]), limit):
        story_ids = [_store_story(row, column, texts) for column in TEXT_COLUMNS]
        label = parse_label(row)
        entries.append(build_entry(story_ids, label, _read_extra_columns(row, oversized_columns)))
    warnings = _check_missing_texts(data_path, [entry["key"] for entry in entries]) + [
        f"{data_path}: values of {name!r} over {MAX_EXTRA_CHARS:,} characters are dropped."
        for name in sorted(oversized_columns)
    ]
    track_b_ids: list[str | None] = []
    if stories_path:
        rows = stream_table(stories_path, ["text"])
        track_b_ids = [_store_story(row, "text", texts) for row in islice(rows, limit)]
        warnings += _check_missing_texts(stories_path, track_b_ids)
    return Dataset(build_document(entries, track_b_ids), texts, warnings)


def parse_label(row: Row) -> str | None:
    is_a_closer = row.parse_boolean(LABEL_COLUMN, row.values[LABEL_COLUMN])
    return {True: "A", False: "B", None: None}[is_a_closer]


def _store_story(row: Row, column: str, texts: StoryStore) -> str | None:
    text = row.values[column]
    if is_missing(text) or text in ("None", "none", "NONE"):
        return None
    if not isinstance(text, str):
        raise row.build_error(f"{column} must be text, got {type(text).__name__}.")
    if len(text) > MAX_STORY_CHARS:
        raise row.build_error(f"{column} has {len(text):,} characters (max {MAX_STORY_CHARS:,}).")
    # Line endings must not affect the story's id.
    return texts.add_story(text.replace("\r\n", "\n"))


def _read_extra_columns(row: Row, oversized_columns: set[str]) -> JsonObject:
    """Return the extra columns as format-independent text, excluding pandas index columns."""
    columns = {}
    for name, value in sorted(row.others.items()):
        if value is None or not name.strip() or name.startswith(("Unnamed: ", "__index_level_")):
            continue
        is_json = isinstance(value, bool | list | dict)
        text = json.dumps(value, ensure_ascii=False, default=str) if is_json else str(value)
        if len(text) > MAX_EXTRA_CHARS:
            oversized_columns.add(name)
        else:
            columns[name.strip()] = text
    return columns


def _check_missing_texts(path: Path, row_ids: list[str | None]) -> list[str]:
    row_numbers = [str(number) for number, row_id in enumerate(row_ids, 1) if row_id is None]
    if len(row_numbers) == len(row_ids):
        raise UserError(f"{path}: all {len(row_ids):,} rows have an empty text column.")
    row_summary = ("rows " if len(row_numbers) > 1 else "row ") + ", ".join(row_numbers[:20])
    if len(row_numbers) > 20:
        row_summary += f" and {len(row_numbers) - 20:,} more"
    hint = "Incomplete rows generate no requests, but keep their row number in a submission."
    return [f"{path}: a text is missing in {row_summary}. {hint}"] if row_numbers else []
