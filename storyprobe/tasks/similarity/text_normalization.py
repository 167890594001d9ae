"""Deduplicates stories against stored stories that differ only in typography."""

import json
import re
from functools import cache
from unicodedata import normalize

from duckdb import DuckDBPyConnection

from storyprobe.tasks.similarity.dataset import ID_KEYS, Dataset, build_document, build_entry
from storyprobe.tasks.similarity.story_store import StoryStore
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.storage.sql import fetch_column, quote_literal

# Substitutions that word processors and spreadsheets make, and that NFKC does not undo.
TYPOGRAPHY_REPLACEMENTS = [
    (re.compile("[‘’‚‛′ʼ]"), "'"),
    (re.compile("[“”„‟″«»]"), '"'),
    (re.compile("[-‐‑‒–—―−]+"), "-"),
    (re.compile("[\u00ad\u200b\u2060\ufeff]"), ""),
]
# The ids of a triple's stories, or of one story.
IdGroup = tuple[str | None, ...]


def normalize_text(text: str) -> str:
    for pattern, replacement in TYPOGRAPHY_REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return " ".join(normalize("NFKC", text).split())


def reuse_stored_stories(db: DuckDBPyConnection, study: str, dataset: Dataset) -> Dataset:
    """Replace each story in `dataset` with the oldest in `study` with equal normalized text."""
    sql = """select document_id from raw.plans where study = $study and task = 'similarity'
        group by all order by min(planned_at)"""
    dataset_ids = fetch_column(db, sql, study=study)
    if not dataset_ids or dataset.document.id in dataset_ids:
        return dataset
    stored_groups: dict[IdGroup, None] = {}
    for dataset_id in dataset_ids:
        [(_, content)] = query_documents(db, [dataset_id]).fetchall()
        stored_groups |= dict.fromkeys(_list_groups(content))
    if all(group in stored_groups for group in _list_groups(dataset.document.content)):
        return dataset
    stored_texts = StoryStore()
    cursor = query_documents(db, [ids[0] for ids in stored_groups if len(ids) == 1 and ids[0]])
    for _, text in iter(cursor.fetchone, None):
        stored_texts.add_story(text)

    def get_text(story_id: str) -> str:
        return dataset.texts.get(story_id) or stored_texts[story_id]

    @cache
    def hash_story(story_id: str | None) -> str | None:
        return story_id and hash_content(normalize_text(get_text(story_id)))

    groups_by_hash = {tuple(map(hash_story, ids)): ids for ids in reversed(stored_groups)}

    def resolve_ids(*ids: str | None) -> list[str | None]:
        if ids in stored_groups:
            return list(ids)
        # Whole triples are matched first, because a study can store two variants of one story.
        if stored_ids := groups_by_hash.get(tuple(map(hash_story, ids))):
            return list(stored_ids)
        return list(ids) if len(ids) == 1 else [resolve_ids(story_id)[0] for story_id in ids]

    data = json.loads(dataset.document.content)
    entries = [
        build_entry(resolve_ids(*map(triple.get, ID_KEYS)), triple["label"], triple.get("columns"))
        for triple in data["triples"]
    ]
    document = build_document(entries, [resolve_ids(story_id)[0] for story_id in data["stories"]])
    if document.content == dataset.document.content:
        return dataset
    texts = StoryStore()
    for story_id in dict.fromkeys(i for ids in _list_groups(document.content) for i in ids if i):
        texts.add_story(get_text(story_id))
    warning = (
        f"Some stories differ from those stored for study {study} only in quotes, dashes,"
        " whitespace or Unicode normalization. The stored texts and responses are reused."
    )
    return Dataset(document, texts, [*dataset.warnings, warning])


def _list_groups(dataset_json: str) -> list[IdGroup]:
    data = json.loads(dataset_json)
    triples = [tuple(map(triple.get, ID_KEYS)) for triple in data["triples"]]
    story_ids = [story_id for triple in triples for story_id in triple] + data["stories"]
    return [*triples, *((story_id,) for story_id in story_ids)]


def query_documents(db: DuckDBPyConnection, ids: list[str]) -> DuckDBPyConnection:
    return db.execute(
        "select document_id, content from raw.documents"
        f" where document_id in (select unnest(string_split({quote_literal(' '.join(ids))}, ' ')))"
    )
