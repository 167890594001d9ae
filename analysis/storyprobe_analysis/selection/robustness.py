"""Findings on whether the element ratios generalize to other constraints, prompts and humans."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from storyprobe_analysis.report.content import Finding
from storyprobe_analysis.report.wording import Record, format_ci, format_list
from storyprobe_analysis.results import Results
from storyprobe_analysis.selection import design

VERDICTS = {"holds": "holds for", "differs": "differs for", "undecided": "is undecided for"}


def _is_significant(row: Record) -> bool:
    return bool(row["ci_low"] > 1 or row["ci_high"] < 1)


def describe_caveat(results: Results, element: str) -> str:
    """A caveat if the constraint-level intervals do not support `element`'s ratio, else empty."""
    raw_row, adjusted_row = results["adjusted_rates"].filter_rows(element=element).to_records()
    covariates = _list_covariates(results)
    if pd.isna(raw_row["ci_low"]):
        return ""
    if not _is_significant(raw_row):
        return f" For {element} in general, beyond these sentences, there is no clear difference."
    if not covariates or pd.isna(adjusted_row["ci_low"]):
        return ""
    log_raw, log_adjusted = np.log([raw_row["rate_ratio"], adjusted_row["rate_ratio"]])
    subject = f" Adjustment for {format_list(covariates)}"
    if _is_significant(adjusted_row):
        return f"{subject} reverses the effect." if log_raw * log_adjusted < 0 else ""
    # A wider interval around a similar estimate does not show that the effect was removed.
    is_removed = abs(log_adjusted) < abs(log_raw) / 2
    return f"{subject} removes the effect." if is_removed else f"{subject} leaves it in doubt."


def describe_adjusted_ratios(results: Results) -> Iterator[Finding]:
    rates = results["adjusted_rates"].drop_nulls("ci_low").frame.query("element != baseline")
    covariates = _list_covariates(results)
    prefixes = {
        "none": "The intervals above are about this library's sentences. For each element in"
        " general, with its sentences as a sample,",
        "covariates": f"Adjusted for {format_list(covariates)},",
    }
    for adjustment, rows in rates.groupby("adjustment", sort=False):
        if adjustment == "none" or covariates:
            yield Finding(f"{prefixes[str(adjustment)]} {_format_ratios(rows)}.", "adjusted_rates")


def _list_covariates(results: Results) -> list[str]:
    return list(results["covariate_effects"].drop_nulls("rate_ratio").frame["covariate"].unique())


def _format_ratios(rows: pd.DataFrame) -> str:
    records = rows.head(5).to_dict("records")
    ratios = [f"{row['rate_ratio']:.2f} for {row['element']} ({format_ci(row)})" for row in records]
    return f"the ratio to {records[0]['baseline']} is {format_list(ratios)}"


def describe_covariates(results: Results) -> Iterator[Finding]:
    for row in results["covariate_effects"].to_records():
        if pd.isna(row["rate_ratio"]):
            text = f"The covariate {row['covariate']} ({row['per']}): {row['note']}."
            yield Finding(text, "covariate_effects")
        elif _is_significant(row):
            yield Finding(
                f"Within an element, {row['covariate']} matters: for {row['per']}, a constraint"
                f" was picked {row['rate_ratio']:.2f} times as often ({format_ci(row)}).",
                "covariate_effects",
            )


def describe_variants(results: Results) -> Iterator[Finding]:
    margin = f"{results.definition['analysis']['min_change_percent']:g}%"
    rates = results["variant_rates"].drop_nulls("verdict").frame
    for name, rows in rates.groupby("variant", sort=False):
        elements = rows.groupby("verdict")["element"].agg(format_list)
        verdicts = [f"{verb} {elements[key]}" for key, verb in VERDICTS.items() if key in elements]
        baseline, run_count, excluded_count = rows.iloc[0][["baseline", "n_runs", "n_left_out"]]
        text = f"In the variant {name}, the ratio to {baseline} {'; it '.join(verdicts)}."
        for row in rows[rows["verdict"] == "differs"].head(3).to_dict("records"):
            text += (
                f" For {row['element']} it is {row['rate_ratio']:.2f}, or"
                f" {row['ratio_to_default']:.2f} times the default's ({format_ci(row)})."
            )
        if "undecided" in elements:
            text += f" Undecided means that the runs show no change, nor rule out one of {margin}."
        if excluded_count:
            text += f" Left out: {excluded_count:,} of its {excluded_count + run_count:,} runs."
        yield Finding(text, "variant_rates")


def describe_human_ratios(results: Results) -> Iterator[Finding]:
    cells = results["element_cell_rates"].drop_nulls("rate_ratio").frame
    is_human = cells["model"].isin(design.list_models(results, "is_separate_human"))
    cells = cells[is_human & (cells["element"] != cells["baseline"])]
    for (name, instruction), rows in cells.groupby(["model", "instruction"], sort=False):
        text = f"Among {name} ({instruction}), {_format_ratios(rows)}."
        yield Finding(text, "element_cell_rates")
