"""Agreement between raters, and the warnings and findings about the judges."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from storyprobe_analysis.estimators.clustered import estimate_kappa, estimate_rate
from storyprobe_analysis.report.content import Finding
from storyprobe_analysis.report.wording import Record, format_ci, format_count, format_list
from storyprobe_analysis.results import NamedTables, Results
from storyprobe_analysis.writing import rates
from storyprobe_analysis.writing.data import WritingData, to_columns

MIN_KAPPA = 0.4
MAX_UNSUPPORTED_SHARE = 0.2
# Indexed by the number of labelers in the pair.
PAIR_KINDS = ("two judges", "judge and labels", "two labellers")


def compute_agreement_table(source: WritingData) -> NamedTables:
    raters = source.judges | source.labelers
    rows = []
    for column_a, column_b in combinations(raters, 2):
        labeler_count = len(source.labelers.keys() & {column_a, column_b})
        weights = source.checks["sampling_weight"] if labeler_count else 1.0
        checks = source.checks.assign(weight=weights)
        checks = checks[["writer", "story_index", "weight", column_a, column_b]].dropna()
        if checks.empty:
            continue
        rater_names = {"rater": raters[column_a], "other_rater": raters[column_b]}
        for writer, writer_checks in [(None, checks), *checks.groupby("writer")]:
            row = rater_names | {"kind": PAIR_KINDS[labeler_count], "writer": writer}
            rows.append(row | _estimate_agreement(writer_checks, column_a, column_b))
    if rows:
        yield "judge_agreement", pd.DataFrame(rows)


def _estimate_agreement(checks: pd.DataFrame, column_a: str, column_b: str) -> Record:
    story_indices = pd.factorize(checks["story_index"])[0]
    verdicts_a, verdicts_b, weights = checks[[column_a, column_b, "weight"]].to_numpy(float).T
    agreement = 1 - np.abs(verdicts_a - verdicts_b)
    row = {"n_stories": story_indices.max() + 1, "n_checks": len(checks)}
    row["yes_rate"] = np.average(verdicts_a, weights=weights)
    row["other_rate"] = np.average(verdicts_b, weights=weights)
    masks = {"agreement": verdicts_b >= 0, "on_yes": verdicts_b == 1, "on_no": verdicts_b == 0}
    for name, mask in masks.items():
        rate = estimate_rate(story_indices[mask], agreement[mask], weights[mask])
        row |= to_columns(name, rate.estimate)
    kappa = estimate_kappa(story_indices, verdicts_a, verdicts_b, weights)
    return row | to_columns("kappa", kappa, "ci")


def list_story_groups(results: Results, basis: str) -> list[str]:
    """Describe each writer and condition whose overall primary rate has this `basis`."""
    return [
        f"{row['writer']}'s {condition} stories"
        for condition, table in rates.BASIS_TABLES.items()
        for row in rates.get_overall_rows(results, table, "n_checks")
        if row["basis"] == basis
    ]


def list_cautions(results: Results) -> Iterator[str]:
    if list_story_groups(results, rates.JUDGE_ONLY):
        subject = "Some rates" if list_story_groups(results, rates.CORRECTED) else "Rates"
        yield f"{subject} rest on an unchecked judge."


def list_warnings(results: Results) -> Iterator[str]:
    uncorrected_groups = list_story_groups(results, rates.JUDGE_ONLY)
    if uncorrected_groups and list_story_groups(results, rates.CORRECTED):
        yield (
            f"Too few labels correct the rates of {format_list(uncorrected_groups)}. These rest on"
            " an unchecked judge, so do not compare them with the corrected ones."
        )
    elif uncorrected_groups:
        yield (
            "The rates and links rest on an unchecked judge, and their intervals leave out its"
            " mistakes. To correct the rates, label a sheet from `storyprobe export"
            f" {results.name} --format labels`."
        )
    query = "select count(*) from check_labels where study = $study and not is_representative"
    if stale_count := results.query(query).to_numpy().item():
        yield (
            f"The study has outgrown {format_count(stale_count, 'label')}: later stories had no"
            " chance to be drawn, so these correct no rate. Label a new sheet; any of them on it"
            " count again."
        )
    for row in results["judge_evidence"].filter_rows(is_self_judged=True).to_records():
        yield f"{row['judge']} judged its own model ({row['writer']}), and may favour it."
    for row in results["judge_order"].filter_rows(is_swayed=True).to_records():
        yield (
            f"{row['judge']} is swayed by order: it said yes to {row['first_rate']:.0%} of the"
            f" constraints listed first, and {row['later_rate']:.0%} of the rest. That blurs every"
            " rate. Try another judge, or checks_per_call = 1."
        )
    for row in _sum_evidence_by_judge(results):
        if row["n_unsupported"] > MAX_UNSUPPORTED_SHARE * row["n_yes"]:
            yield (
                f"{row['judge']} quoted words that are not in the story for"
                f" {row['n_unsupported']:,} of its {format_count(row['n_yes'], 'yes verdict')}."
                " They count as no."
            )
    for row in results["judge_agreement"].filter_rows(kind="judge and labels").to_records():
        if pd.isna(row["writer"]) and row["kappa"] < MIN_KAPPA:
            yield (
                f"{row['rater']} agrees poorly with {row['other_rater']}'s labels (kappa"
                f" {row['kappa']:z.2f}, {format_ci(row, 'z.2f')}). Distrust the figures that rest"
                " on the judge only, preference links among them."
            )


def describe_judges(results: Results) -> Iterator[Finding]:
    for row in results["judge_agreement"].to_records():
        if pd.isna(row["writer"]):
            suffix = "'s labels" if row["kind"] == "judge and labels" else ""
            text = f"{row['rater']} agreed with {row['other_rater']}{suffix}"
            text += f" on {row['agreement']:.0%} of {format_count(row['n_checks'], 'check')}"
            if pd.notna(row["kappa"]):
                text += f" (kappa {row['kappa']:z.2f}, {format_ci(row, 'z.2f')})"
            yield Finding(f"{text}.", "judge_agreement")
    for row in _sum_evidence_by_judge(results):
        if not row["n_yes"]:
            continue
        text = (
            f"Of {row['judge']}'s {format_count(row['n_yes'], 'yes verdict')},"
            f" {row['n_unsupported']:,} ({row['n_unsupported'] / row['n_yes']:.1%}) had no"
            f" quotation from the story, and {row['n_echoes']:,} only repeated the constraint."
        )
        if row["is_constrained"]:
            text += " It was made to quote the story, so a true quotation says little of its care."
        yield Finding(text, "judge_evidence")
    lifts = results.frames["adherence_bases"].query("element.isna()").set_index("writer")
    strict_lifts = lifts.loc[lifts["basis"] == rates.JUDGE_ONLY, "lift"]
    max_change = (lifts.loc[lifts["basis"] == rates.LENIENT, "lift"] - strict_lifts).abs().max()
    if max_change > 0:
        yield Finding(
            "Taking each unsupported yes as a yes moves a writer's uncorrected lift by at most"
            f" {100 * max_change:.1f} points.",
            "lift_by_basis",
        )


def _sum_evidence_by_judge(results: Results) -> list[Record]:
    groups = results["judge_evidence"].frame.groupby("judge", sort=False, as_index=False)
    return groups.sum(numeric_only=True).to_dict("records")
