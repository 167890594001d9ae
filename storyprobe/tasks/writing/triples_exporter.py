"""Exports triples that test whether a writer's stories are closer to each other than to others."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import click
from duckdb import DuckDBPyConnection

from storyprobe.io.exporting import Exporter
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.storage.sql import fetch_rows

DEFAULT_TRIPLE_COUNT = 200


class Story(NamedTuple):
    id: str
    writer: str
    premise: str | None
    text: str
    is_synthetic: bool


Triple = tuple[Story, Story, Story]


@dataclass(frozen=True)
class TriplesExporter(Exporter):
    file_name = "{}-triples.jsonl"
    options = (
        click.Option(
            ["--count"],
            type=click.IntRange(1),
            help=f"For triples: the maximum number of triples. Default: {DEFAULT_TRIPLE_COUNT}.",
        ),
    )
    count: int | None

    def write_file(self, db: DuckDBPyConnection, study: str, path: Path) -> str:
        sql = """select story_id, writer, premise, text, is_synthetic from stories
            where study = $study and status = 'valid' and condition = 'free'
            order by md5(story_id)"""
        stories = [Story(*row) for row in fetch_rows(db, sql, study=study)]
        triples = list(islice(_sample_triples(stories), self.count or DEFAULT_TRIPLE_COUNT))
        if not triples:
            hint = "A triple requires stories by 2 writers with the same premise."
            raise UserError(f"{study}: no triple in {len(stories)} free stories. {hint}")
        lines = (json.dumps(_build_row(*triple), ensure_ascii=False) + "\n" for triple in triples)
        path.write_text("".join(lines), encoding="utf-8")
        return f"{len(triples):,} triples. `text_a_is_closer` is true if A has the anchor's writer."


def _sample_triples(stories: list[Story]) -> Iterator[Triple]:
    """Sample without replacement, selecting the anchor's writer in round-robin order."""
    unused_stories = defaultdict[str, list[Story]](list)
    for story in stories:
        unused_stories[story.writer].append(story)
    iterators = [_sample_writer_triples(name, unused_stories) for name in sorted(unused_stories)]
    return (triple for triples in zip_longest(*iterators) for triple in triples if triple)


def _sample_writer_triples(writer: str, unused_stories: dict[str, list[Story]]) -> Iterator[Triple]:
    """Yield triples anchored on `writer`, whose candidates share a premise to avoid confounding."""
    while len(unused_stories[writer]) > 1:
        positive = unused_stories[writer].pop()
        writers = sorted(set(unused_stories) - {writer}, key=partial(hash_content, positive.id))
        candidates = (story for name in writers for story in unused_stories[name])
        if negative := next((s for s in candidates if s.premise == positive.premise), None):
            unused_stories[negative.writer].remove(negative)
            yield unused_stories[writer].pop(), positive, negative


def _build_row(anchor: Story, positive: Story, negative: Story) -> JsonObject:
    a, b = sorted([positive, negative], key=lambda story: hash_content(anchor.id, story.id))
    return {
        "anchor_text": anchor.text,
        "text_a": a.text,
        "text_b": b.text,
        "text_a_is_closer": a is positive,
        "writer": anchor.writer,
        "other_writer": negative.writer,
        "is_synthetic": anchor.is_synthetic,
    }
