"""Report cards with each triple's stories, verdicts and responses."""

from collections import defaultdict

from storyprobe_analysis.report.content import Card, Cards, Quote
from storyprobe_analysis.report.wording import Record, truncate_text
from storyprobe_analysis.results import Results
from storyprobe_analysis.similarity.evaluation import read_view

MAX_CARDS = 600


def build_triple_cards(results: Results) -> Cards:
    triples = read_view(results, "int_triple_errors", f"error_rank <= {MAX_CARDS}")
    condition = f"triple_row in {triples['triple_row'].tolist()}"
    verdicts = _group_by_triple(results, "int_triple_verdicts", condition)
    responses = _group_by_triple(results, "int_triple_responses", condition)
    cards = [
        _build_card(triple, verdicts[triple["triple_row"]], responses[triple["triple_row"]])
        for triple in triples.to_dict("records")
    ]
    caption = "The most missed come first. Open one for its stories, verdicts and reasoning."
    if (triples["triple_count"] > MAX_CARDS).any():
        caption += f" These are the first {MAX_CARDS} of {triples['triple_count'].max():,}."
    return Cards("triples", "The triples, with each system's answer", caption, cards)


def _group_by_triple(results: Results, view: str, condition: str) -> dict[int, list[Record]]:
    """The view's rows by `triple_row`, with a `system` label, in `model_labels` order."""
    model_ranks = {name: rank for rank, name in enumerate(results.model_labels)}
    rows = read_view(results, view, condition).to_dict("records")
    rows_by_triple = defaultdict(list)
    for row in sorted(rows, key=lambda row: model_ranks.get(row["model"], len(model_ranks))):
        row["system"] = f"{results.get_label(row['model'])} ({row['method']})"
        rows_by_triple[row["triple_row"]].append(row)
    return rows_by_triple


def _build_card(triple: Record, verdicts: list[Record], responses: list[Record]) -> Card:
    tags = {
        outcome: [row["system"] for row in verdicts if row["outcome"] == outcome]
        for outcome in ("Wrong", "Failed", "Right")
    }
    count_texts = [f"{len(names)} {outcome.lower()}" for outcome, names in tags.items() if names]
    verdict_lines = [f"{row['outcome']}: {row['system']}, {row['detail']}" for row in verdicts]
    quotes = [
        Quote("Verdicts", "\n".join(verdict_lines)),
        Quote("Anchor", triple["anchor_text"]),
        Quote("Story A", triple["text_a"]),
        Quote("Story B", triple["text_b"]),
        *(Quote(f"What {row['system']} wrote", row["text"]) for row in responses),
    ]
    title = f"Row {triple['triple_row']}: {truncate_text(triple['anchor_text'], 140)}"
    return Card(title, " · ".join([f"The label is {triple['label']}", *count_texts]), quotes, tags)
