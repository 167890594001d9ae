"""Cards that quote the models' reasons and notes in full, or a fixed random sample of them."""

from storyprobe_analysis.report.content import Card, Cards, Quote
from storyprobe_analysis.report.wording import format_count, truncate_text
from storyprobe_analysis.results import Results
from storyprobe_analysis.selection.data import read_view

MAX_REASON_BYTES = 2_000_000
MAX_REASONS_PER_CARD = 500
MAX_SAMPLED_REASONS_PER_CARD = 8
NO_REASON_QUOTE = Quote("", "No reason was given.")
REASONS_QUERY = "from intermediate.int_constraint_reasons where study = $study"


def build_reason_cards(results: Results) -> Cards:
    """One card per model and constraint, so that the Model filter yields a per-model ranking."""
    totals = results.query(f"select n_reasons, reason_bytes, is_baseline {REASONS_QUERY}")
    reason_count = totals["n_reasons"].sum()
    quote_limit = reason_count * MAX_REASON_BYTES / max(totals["reason_bytes"].sum(), 1)
    max_quotes = MAX_REASONS_PER_CARD
    if quote_limit < reason_count:
        max_quotes = max(1, min(MAX_SAMPLED_REASONS_PER_CARD, int(quote_limit // len(totals))))
    query = f"select * replace (quotes[:$limit] as quotes) {REASONS_QUERY}"
    rows = results.query(f"{query} order by picks desc, ordinal, model", limit=max_quotes)
    cards = []
    for row in rows.to_dict("records"):
        label = results.get_label(row["model"])
        subtitle = f"{label} · {format_count(row['picks'], 'pick')}"
        subtitle += f" · {row['element']}: {row['category']} · {row['constraint_id']}"
        quotes = [Quote(f"Instruction: {name}", reason) for name, reason in row["quotes"]]
        tags = {"Model": [label], "Element": [row["element"]], "Category": [row["category"]]}
        tags |= {"Axis": list(row["axes"]), "Id": [row["constraint_id"]]}
        cards.append(Card(row["text"], subtitle, quotes or [NO_REASON_QUOTE], tags))
    scope = "valid runs of condition 2-2" if totals["is_baseline"].any() else "valid runs"
    caption = f"Each model's picks in its {scope}, the most picked first. Open one for its reasons."
    quote_count = sum(map(len, rows["quotes"]))
    if quote_count < reason_count:
        caption += (
            f" This is a random sample of {quote_count:,} of the {reason_count:,} reasons, at most"
            f" {max_quotes} for a model and constraint; the table selections has them all."
        )
    return Cards("reasons", "The models' reasons", caption, cards)


def build_note_cards(results: Results) -> Cards:
    rows = read_view(results, "int_sampled_notes", "sample_rank, model, instruction")
    cards = [
        Card(
            truncate_text(row["compatibility"], 140),
            f"{results.get_label(row['model'])} · {row['instruction']} · run {row['run_id']}",
            [Quote("The note", row["compatibility"]), Quote("Its picks", row["picks"])],
            {"Model": [results.get_label(row["model"])], "Instruction": [row["instruction"]]},
        )
        for row in rows.to_dict("records")
    ]
    caption = "The paragraph with which an answer ends, on how well its picks work together."
    if len(rows) < rows["n_notes"].max():
        caption += f" This is a random sample of {len(rows):,} of {rows['n_notes'].max():,}."
    return Cards("compatibility", "Compatibility notes", caption, cards)
