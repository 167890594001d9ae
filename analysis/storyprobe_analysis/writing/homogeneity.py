"""Cosine similarity of stories at matched length, premise and count, and recurring words."""

from itertools import combinations

import numpy as np
import pandas as pd

from storyprobe_analysis.estimators.diversity import MIN_STORIES, estimate_pair_mean, estimate_vendi
from storyprobe_analysis.estimators.proportions import compute_wilson_interval
from storyprobe_analysis.report.wording import Record, format_list
from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.writing.data import WritingData, to_columns

# The cost of the pairwise estimates is quadratic in the story count.
MAX_STORIES_PER_WRITER = 1000
EMBEDDINGS_QUERY = """from intermediate.int_ranked_embeddings where study = $study
order by embedder, condition desc, writer, md5(story_id)"""
SHORT_STORIES_QUERY = """select writer, count(distinct story_id) as story_count,
    count(distinct story_id) filter (status = 'too_short') as short_count
from story_embeddings where study = $study group by writer having short_count > 0 order by writer"""
WORDS_QUERY = """select *, word_rank as place from intermediate.int_recurring_words
where study = $study and word_rank <= 15 order by writer, kind, word_rank"""


def compute_homogeneity_tables(source: WritingData) -> NamedTables:
    if short_rows := source.query(SHORT_STORIES_QUERY).to_dict("records"):
        counts_text = format_list(
            f"{row['short_count']:,} of {row['story_count']:,} by {source.get_label(row['writer'])}"
            for row in short_rows
        )
        note = f"Similarity excludes stories under {source.definition['opening_words']:,} words"
        yield make_note("homogeneity", f"{note}: {counts_text}.")
    embeddings = source.query(EMBEDDINGS_QUERY)
    key_columns = ["embedder", "condition", "opening_words"]
    for _, rows in embeddings.groupby(key_columns, sort=False):
        groups = [group for _, part in rows.groupby("weights") for group in _match_writers(part)]
        key_values = dict(rows[key_columns].iloc[0])
        base_name = f"{key_values['condition']} stories"
        if embeddings["embedder"].nunique() > 1:
            base_name += f", by {source.get_label(key_values['embedder'])}"
        if len(groups) > 1:
            groups_text = "; ".join(", ".join(map(source.get_label, group)) for group in groups)
            yield make_note(
                "homogeneity",
                f"Groups of writers' {base_name} stand apart ({groups_text}): they share too few"
                " premises or stories, or their vectors are of different models.",
            )
        for group_number, group in enumerate(groups, 1):
            comparison = f"{base_name}, group {group_number}" if len(groups) > 1 else base_name
            yield from _compare_writers(group, key_values | {"comparison": comparison})


def _match_writers(embeddings: pd.DataFrame) -> list[dict[str, pd.DataFrame]]:
    """Group writers with at least MIN_STORIES stories on shared premises, and align the rows."""
    embeddings = embeddings.set_index(["premise", "premise_rank"])
    stories = {str(writer): rows for writer, rows in embeddings.groupby("writer")}
    groups: list[tuple[list[str], pd.Index]] = []
    for writer in sorted(stories, key=lambda name: -len(stories[name])):
        for group_index, (writers, row_keys) in enumerate(groups):
            shared_keys = row_keys.intersection(stories[writer].index, sort=False)
            if len(shared_keys) >= MIN_STORIES:
                groups[group_index] = [*writers, writer], shared_keys
                break
        else:
            groups.append(([writer], stories[writer].index))
        stories[writer]["n_available"] = len(stories[writer])
    return [
        {name: stories[name].loc[row_keys[:MAX_STORIES_PER_WRITER]] for name in sorted(writers)}
        for writers, row_keys in groups
    ]


def _compare_writers(group: dict[str, pd.DataFrame], base_row: Record) -> NamedTables:
    premises = next(iter(group.values())).index.get_level_values("premise")
    premise_ids, distinct_premises = pd.factorize(premises)
    is_same_premise = premise_ids[:, None] == premise_ids
    is_off_diagonal = ~np.eye(len(premise_ids), dtype=bool)
    # A shared premise raises similarity regardless of the writer, so such pairs are masked.
    pair_mask = ~is_same_premise if len(distinct_premises) > 1 else is_off_diagonal
    premise_mask = is_same_premise & (premises != "") & (len(distinct_premises) > 1)
    premise_count = (distinct_premises != "").sum()
    base_row = base_row | {"n_stories": len(premises), "n_premises": premise_count}
    vectors = {name: np.stack(list(rows["vector"])).astype(float) for name, rows in group.items()}
    cosines = {writer: matrix @ matrix.T for writer, matrix in vectors.items()}
    writer_rows = []
    for writer, stories in group.items():
        premise_estimate = estimate_pair_mean(cosines[writer], premise_mask & is_off_diagonal)
        row = base_row | dict(stories[["writer", "is_person", "n_available"]].iloc[0])
        row |= to_columns("cosine", estimate_pair_mean(cosines[writer], pair_mask), "ci")
        row |= to_columns("same_premise", premise_estimate)
        writer_rows.append(row | to_columns("vendi", estimate_vendi(vectors[writer])))
    yield "homogeneity", pd.DataFrame(writer_rows)
    pair_rows = []
    for writer_a, writer_b in combinations(group, 2):
        cross_cosines = vectors[writer_a] @ vectors[writer_b].T
        row = base_row | {"writer": writer_a, "other_writer": writer_b}
        cosine_differences = cosines[writer_a] - cosines[writer_b]
        row |= to_columns("gap", estimate_pair_mean(cosine_differences, pair_mask))
        row |= to_columns("cosine", estimate_pair_mean(cross_cosines, pair_mask), "ci")
        row |= to_columns("same_premise", estimate_pair_mean(cross_cosines, premise_mask))
        pair_rows.append(row)
    if pair_rows:
        yield "writer_pairs", pd.DataFrame(pair_rows)


def compute_word_table(source: WritingData) -> NamedTables:
    rows = source.query(WORDS_QUERY).to_dict("records")
    for row in rows:
        row["ci_low"], row["ci_high"] = compute_wilson_interval(row["n_with"], row["n_stories"])
    if rows:
        yield "recurring_words", pd.DataFrame(rows)
