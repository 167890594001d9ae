"""Report cards that show a sample of the stories, with the judges' evidence highlighted."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from storyprobe_analysis.report.content import Card, Cards, Quote
from storyprobe_analysis.report.wording import Record, format_count, truncate_text
from storyprobe_analysis.results import Results

MAX_SAMPLE_BYTES = 2_000_000
STORIES_QUERY = """from intermediate.int_story_sample
where study = $study and preceding_bytes < $max_bytes and sample_rank <= 600
order by status != 'valid', stratum_rank, writer, condition desc"""
CHECKS_QUERY = """from intermediate.int_displayed_checks where study = $study
and story_id in (select unnest($ids::text[])) order by story_id, is_assigned desc, ordinal, judge"""


def build_story_cards(results: Results) -> Cards:
    stories = results.query(STORIES_QUERY, max_bytes=MAX_SAMPLE_BYTES).to_dict("records")
    checks = results.query(CHECKS_QUERY, ids=[story["story_id"] for story in stories])
    checks_by_story = defaultdict(list)
    for check in checks.fillna({"judge": ""}).to_dict("records"):
        checks_by_story[check["story_id"]].append(check)
    caption = "Open one to read it."
    if any(checks["holds"]):
        caption += " Highlighted words are a judge's evidence for a constraint listed below it."
    if stories and stories[0]["story_count"] > len(stories):
        caption += (
            f" These are {len(stories):,} of {stories[0]['story_count']:,}, drawn at random from"
            " each writer and condition; the `stories` mart has them all."
        )
    cards = [_build_card(results, story, checks_by_story[story["story_id"]]) for story in stories]
    return Cards("stories", "The stories", caption, cards)


def _build_card(results: Results, story: Record, checks: list[Record]) -> Card:
    writer = results.get_label(story["writer"])
    positive_checks = [check for check in checks if check["holds"]]
    spans = find_quotation_spans(story["text"], [check["evidence"] for check in positive_checks])
    quotes = [Quote("Premise", story["premise"])] if story["premise"] else []
    quotes.append(Quote("Story", story["text"], list(spans)))
    lines_by_heading = defaultdict(list)
    for check in checks:
        heading = f"{'Assigned' if check['is_assigned'] else 'Not assigned'}: {check['text']}"
        lines_by_heading[heading].append(_format_verdict(results, check))
    quotes += [Quote(heading, "\n".join(lines)) for heading, lines in lines_by_heading.items()]
    metadata = [writer, story["condition"], format_count(story["word_count"], "word")]
    evidence_flags = {
        "quoted": bool(positive_checks),
        "unsupported": any(check["status"] == "unsupported" for check in checks),
        "echo": any(check["is_echo"] for check in checks),
    }
    tags = {
        "Writer": [writer],
        "Condition": [story["condition"]],
        "Status": [story["status"]],
        "Meets": sorted({check["category"] for check in positive_checks}),
        "Evidence": [tag for tag, is_set in evidence_flags.items() if is_set],
    }
    title = truncate_text(" ".join(story["text"][:400].split()), 140)
    return Card(title, " · ".join([*metadata, story["status"], story["story_id"]]), quotes, tags)


def _format_verdict(results: Results, check: Record) -> str:
    if not check["judge"]:
        return "Not checked."
    verdict = {
        "valid": f"yes, “{check['evidence']}”" if check["holds"] else "no",
        "unsupported": f"yes, but this is not in the story, so it is a no: “{check['evidence']}”",
    }.get(check["status"], f"no verdict ({check['status']})")
    suffix = " (only the constraint's own words)" if check["is_echo"] else ""
    return f"{results.get_label(check['judge'])}: {verdict}{suffix}"


def find_quotation_spans(text: str, quotations: list[str]) -> Iterator[tuple[int, int]]:
    """Yield (start, end) offsets in `text`. Like the dbt models, match only alphanumerics."""
    if not quotations:
        return
    characters = list(map(_normalize_character, text))
    offsets = [index for index, expansion in enumerate(characters) for _ in expansion]
    normalized_text = "".join(characters)
    for quotation in quotations:
        end_index = 0
        for fragment in re.split(r"\.\.\.|…", quotation):
            normalized_fragment = "".join(map(_normalize_character, fragment))
            start_index = normalized_text.find(normalized_fragment, end_index)
            if normalized_fragment and start_index >= 0:
                end_index = start_index + len(normalized_fragment)
                yield offsets[start_index], offsets[end_index - 1] + 1


@cache
def _normalize_character(character: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))
