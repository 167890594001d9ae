"""Report content on data provenance: call statuses, invalid responses, models and cost."""

import json
from collections.abc import Iterator

import pandas as pd

from storyprobe_analysis.report.content import Card, Cards, Quote
from storyprobe_analysis.report.wording import Record, format_count, format_list
from storyprobe_analysis.results import Results
from storyprobe_analysis.results.table import FORMATTERS

SHARED_TABLES = ["call_statuses", "model_usage", "notes"]
EXAMPLE_COUNT = 2
EXCERPT_CHARS = 3_000
PROMPT_HASH_QUERY = """select left(md5(string_agg(distinct prompt_id, ' ' order by prompt_id)), 16)
from arms semi join (from calls where answers > 0) using (arm_id) where study = $study"""
EXCLUDED_QUERY = f"""select request_id, attempt_id, model, status, count(*) over stratum as total
from calls where study = $study and status not in ('valid', 'pending') and attempt_id is not null
window stratum as (partition by model, status)
qualify row_number() over (stratum order by hash(request_id)) <= {EXAMPLE_COUNT}
order by row_number() over (partition by status order by hash(request_id)), status"""
RESPONSES_QUERY = """select attempt_id, coalesce(marked_text, nullif(text, ''), refusal, ''),
    concat_ws(', ', attempts.failure, 'HTTP ' || nullif(http_status, 200),
        'ended with ' || attempts.finish_reason, 'served as ' || attempts.served_model)
from attempts left join (from responses where attempt_id in $ids) as responses using (attempt_id)
where attempt_id in $ids"""


def list_warnings(results: Results) -> Iterator[str]:
    statuses = results["call_statuses"].frame
    is_pending = statuses["status"] == "pending"
    if pending_count := statuses["calls"][is_pending].sum():
        warning = (
            f"The study is unfinished: {pending_count:,} of its {statuses['calls'].sum():,} calls"
            " have no answer yet, so every figure may change."
        )
        if (budget_usd := results.definition["budget_usd"]) is not None:
            warning += (
                f" Its calls have cost {_format_cost(results)}; its budget is ${budget_usd:,.2f}."
            )
        yield warning
    min_valid_share = results.definition["min_valid_share"]
    for model, rows in statuses[~is_pending].groupby("model", sort=False):
        valid_count = rows["calls"][rows["status"] == "valid"].sum()
        if valid_count < min_valid_share * rows["calls"].sum():
            yield (
                f"Only {valid_count:,} of the {format_count(rows['calls'].sum(), 'answer')}"
                f" asked of {model} came out valid, below the floor of {min_valid_share:.0%}."
                " They may not represent it."
            )
    for row in results["model_usage"].frame.query("n_served > 1").to_dict("records"):
        yield f"More than one model answered as {row['model']}: {row['served_models']}."


def _format_cost(results: Results) -> str:
    usage = results["model_usage"].frame
    cost_text = FORMATTERS["dollars"](usage["cost_usd"].sum())
    unpriced_count = usage["calls_unpriced"].sum()
    if not unpriced_count:
        return cost_text
    if unpriced_count == usage["calls"].sum():
        return "an unknown amount"
    return f"{cost_text}, and {format_count(unpriced_count, 'call')} of unknown cost"


def describe_collection(results: Results) -> Iterator[str]:
    usage = results["model_usage"]
    if not usage:
        yield "No answers have been collected."
    if imported_models := list(usage.filter_rows(is_imported=True).frame["model"]):
        yield f"Answers from {format_list(imported_models)} were collected elsewhere."
    rows = usage.filter_rows(is_imported=False).frame
    if rows.empty:
        return
    first_day = rows["first_day"].min()
    last_day = rows["last_day"].max()
    period = f"on {first_day}" if first_day == last_day else f"from {first_day} to {last_day}"
    clause = f"Calls were made to {format_list(map(_describe_model, rows.to_dict('records')))}"
    if results.is_synthetic:
        clause = f"Answers were simulated, by no language model, for {format_list(rows['model'])}"
    has_custom_prompts = results.analysis.has_custom_prompts(results)
    prompt_source = "partly the study's own" if has_custom_prompts else "storyprobe's"
    if results.definition["prompts"]:
        prompt_source = "the study's own"
    prompt_hash = results.query(PROMPT_HASH_QUERY).iloc[0, 0]
    version_suffix = "" if pd.isna(prompt_hash) else f" (version {prompt_hash!s})"
    wording = f"{prompt_source} prompt wording{version_suffix}"
    yield f"{clause} {period} (UTC), with seed {results.definition['seed']} and {wording}."
    yield f"The calls cost {_format_cost(results)}."


def _describe_model(row: Record) -> str:
    model_ids = row["served_models"]
    served_text = f"served as {model_ids}" if isinstance(model_ids, str) else "no readable answer"
    settings = json.loads(row["settings"]).items()
    details = (f"{key} {json.dumps(value)}" for key, value in settings if key != "model")
    return f"{row['model']} ({', '.join([served_text, *details])})"


def build_excluded_cards(results: Results) -> Cards:
    """Sample responses for each model and invalid status."""
    calls = results.query(EXCLUDED_QUERY)
    rows = results.db.execute(RESPONSES_QUERY, {"ids": list(calls["attempt_id"]) or [""]})
    quotes = {key: Quote(label, _truncate_middle(text)) for key, text, label in rows.fetchall()}
    cards = []
    for request_id, attempt_id, model, status, call_count in calls.itertuples(index=False):
        label = results.get_label(model)
        title = f"{status}: {results.declarations.terms.get(status, 'not valid.')}"
        subtitle = f"{label} · 1 of {call_count:,} · {request_id}"
        tags = {"Status": [status], "Model": [label]}
        cards.append(Card(title, subtitle, [quotes[attempt_id]], tags))
    caption = f"Up to {EXAMPLE_COUNT} of each kind from each model, chosen at random, as they came."
    return Cards("excluded", "Examples of answers that were not valid", caption, cards)


def _truncate_middle(text: str) -> str:
    omitted_chars = len(text) - 2 * EXCERPT_CHARS
    if omitted_chars <= 0:
        return text or "(no text)"
    marker = f"[… {omitted_chars:,} characters left out …]"
    return f"{text[:EXCERPT_CHARS]}\n{marker}\n{text[-EXCERPT_CHARS:]}"
