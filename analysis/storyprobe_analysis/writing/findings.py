"""Findings on adherence, unprompted rates, preference correlations and homogeneity."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from storyprobe_analysis.report.content import Finding
from storyprobe_analysis.report.wording import Record, format_ci, format_count, format_list
from storyprobe_analysis.results import Results
from storyprobe_analysis.results.table import FORMATTERS
from storyprobe_analysis.writing.judge_reliability import describe_judges
from storyprobe_analysis.writing.preferences import DIFFERENCE_PREDICTOR, OWN_PREDICTOR
from storyprobe_analysis.writing.rates import get_overall_rows

CORRELATION_FIGURES = {"unprompted rate": "link_to_free_stories", "lift": "link_to_lift"}
OUTCOME_PHRASES = {"unprompted rate": "what free stories do", "lift": "what is obeyed"}


def list_main_findings(results: Results) -> Iterator[Finding]:
    yield from _describe_adherence(results)
    if rows := get_overall_rows(results, "expression_bases", "rate"):
        text = "Unprompted, the share of constraints that a story met"
        yield Finding(f"{text} {_format_range(rows[::-1], 'rate', '.0%')}.", "unprompted_by_basis")
    if not results["judge_evidence"].frame["n_checks"].any():
        has_judge = _has_role(results, "judge")
        reason = "No story has been checked" if has_judge else "The study has no judge"
        yield Finding(f"{reason}, so there are no rates.", "story_counts")
    yield from _describe_correlation(results, "unprompted rate")
    yield from islice(_describe_homogeneity(results), 1)


def list_findings(results: Results) -> Iterator[Finding]:
    yield from _describe_correlation(results, "lift")
    if notes := results["notes"].filter_rows(analysis="preference_links"):
        subject = "Some writers are not" if results["preference_links"] else "No writer is"
        yield Finding(f"{subject} linked to preferences. {' '.join(notes.frame['note'])}")
    yield from _describe_top_categories(results)
    yield from islice(_describe_homogeneity(results), 1, None)
    yield from map(Finding, results["notes"].filter_rows(analysis="homogeneity").frame["note"])
    if not results["homogeneity"].drop_nulls("cosine"):
        reason = "the study has no embedding model"
        if _has_role(results, "embedder"):
            reason = "no writer has two stories that are long enough and embedded"
        yield Finding(f"How alike the stories are is not measured: {reason}.")
    if top_name_rows := results["recurring_words"].filter_rows(kind="name", place=1):
        counts_text = "; ".join(
            f"{row['word']}, in {row['n_with']:,} of {row['n_stories']:,} by {row['writer']}"
            for row in top_name_rows.frame.nlargest(5, "share").to_dict("records")
        )
        yield Finding(f"Names that recur most in free stories: {counts_text}.", "recurring_words")
    yield from describe_judges(results)


def _has_role(results: Results, role: str) -> bool:
    return role in {
        "embedder" if model["provider"] == "embedding" else model.get("role")
        for model in results.definition["models"]
    }


def _format_range(rows: list[Record], column: str, spec: str) -> str:
    """Format the minimum and maximum of `column` with `spec`. `rows` must be sorted ascending."""
    texts = [f"{row[column]:{spec}} for {row['writer']} ({format_ci(row, spec)})" for row in rows]
    return f"ran from {texts[0]} to {texts[-1]}" if len(rows) > 1 else f"was {texts[0]}"


def _describe_adherence(results: Results) -> Iterator[Finding]:
    for row in get_overall_rows(results, "adherence_bases", "assigned_rate"):
        if pd.isna(row["lift"]):
            yield Finding(
                f"{row['writer']} met {row['assigned_rate']:.0%} of its assigned constraints. No"
                " others were checked, so there is no lift: raise checks_per_story.",
                "adherence_bases",
            )
    if not (rows := get_overall_rows(results, "adherence_bases", "lift")):
        return
    format_points = FORMATTERS["points"]
    lifts = [f"{format_points(row['lift'])} points ({format_ci(row, 'points')})" for row in rows]
    text = (
        f"{rows[0]['writer']} met {rows[0]['assigned_rate']:.0%} of its assigned constraints and"
        f" {rows[0]['unassigned_rate']:.0%} of the others, a lift of {lifts[0]}."
    )
    if len(rows) > 1:
        text += f" That is the highest lift; {rows[-1]['writer']} had the lowest, {lifts[-1]}."
    if inconclusive_writers := [row["writer"] for row in rows if not row["ci_low"] > 0]:
        text += f" There is no clear sign of obedience for {format_list(inconclusive_writers)}."
    yield Finding(text, "lift")


def _describe_top_categories(results: Results) -> Iterator[Finding]:
    rates = results["expression_rates"].drop_nulls("category").frame
    figure_numbers = {basis: number for number, basis in enumerate(rates["basis"].unique(), 1)}
    for writer, rows in rates.groupby("writer", sort=False):
        # Ranked by the lower bound, so that a category with few checks does not rank first.
        for row in rows[rows["ci_low"] > 0].nlargest(1, "ci_low").to_dict("records"):
            yield Finding(
                f"The best attested habit of {writer}'s free stories is {row['category']}"
                f" ({row['element']}): they met {row['rate']:.0%} of its constraints"
                f" ({row['basis']}, {format_ci(row, '.0%')}).",
                f"expression_by_category_{figure_numbers[row['basis']]}",
            )


def _describe_correlation(results: Results, outcome: str) -> Iterator[Finding]:
    rows = results["preference_links"].filter_rows(outcome=outcome).to_records()
    # Per predictor, the mean row (`writer` is null) takes precedence over a single writer's row.
    rows.sort(key=lambda row: pd.isna(row["writer"]))
    rows_by_predictor = {row["predictor"]: row for row in rows}
    if OWN_PREDICTOR not in rows_by_predictor:
        return
    writer = rows_by_predictor[OWN_PREDICTOR]["writer"]
    subject = "On average, the writers' own" if pd.isna(writer) else f"For {writer}, its own"
    verb = _select_by_sign(
        rows_by_predictor[OWN_PREDICTOR], "go with", "go against", "show no clear link with"
    )
    text = f"{subject} preferences {verb} {OUTCOME_PHRASES[outcome]}"
    text += f" (rank correlation {_format_correlation(rows_by_predictor[OWN_PREDICTOR])})."
    if row := rows_by_predictor.get(DIFFERENCE_PREDICTOR):
        adverb = _select_by_sign(row, "less well", "better", "neither clearly better nor worse")
        text += (
            f" Other models' predict it {adverb} (own minus others' {_format_correlation(row)})."
        )
    else:
        text += (
            " With no other model's to compare, a link may only mean that a constraint is common."
        )
    yield Finding(text, CORRELATION_FIGURES[outcome])


def _select_by_sign(row: Record, positive_text: str, negative_text: str, default_text: str) -> str:
    if row["ci_low"] > 0:
        return positive_text
    return negative_text if row["ci_high"] < 0 else default_text


def _format_correlation(row: Record) -> str:
    return f"{row['correlation']:+z.2f}, {format_ci(row, '+z.2f')}"


def _describe_homogeneity(results: Results) -> Iterator[Finding]:
    """One finding per `comparison` value, starting with the `free` condition."""
    frame = results["homogeneity"].frame.sort_values("condition", ascending=False, kind="stable")
    for figure_number, (comparison, group) in enumerate(frame.groupby("comparison", sort=False), 1):
        rows = group.dropna(subset="cosine").sort_values("cosine", kind="stable").to_dict("records")
        if not rows:
            continue
        text = (
            f"Among {comparison} ({rows[0]['n_stories']:,} a writer), the similarity of a writer's"
            f" own openings (mean cosine) {_format_range(rows, 'cosine', '.2f')}."
        )
        pairs = results["writer_pairs"].filter_rows(comparison=comparison).frame
        text += "".join(_compare_to_human(row["writer"], pairs) for row in rows if row["is_person"])
        yield Finding(text, f"homogeneity_{figure_number}")


def _compare_to_human(human_writer: str, pairs: pd.DataFrame) -> str:
    is_writer_a = pairs["writer"] == human_writer
    is_writer_b = pairs["other_writer"] == human_writer
    pair_count = (is_writer_a | is_writer_b).sum()
    if not pair_count:
        return ""
    is_human_lower = is_writer_a & (pairs["gap_high"] < 0) | is_writer_b & (pairs["gap_low"] > 0)
    return (
        f" Of {format_count(pair_count, 'other writer')}, {is_human_lower.sum() or 'none'} wrote"
        f" stories clearly more alike than people's ({human_writer})."
    )
