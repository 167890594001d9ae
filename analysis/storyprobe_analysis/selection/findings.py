"""The findings and warnings of a selection study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from storyprobe_analysis.report.content import Finding
from storyprobe_analysis.report.wording import format_ci, format_count, format_list
from storyprobe_analysis.results import Results
from storyprobe_analysis.selection import design, robustness, unmatched_bias

WITHHELD_TEXT = "is withheld: it moves when the runs lost to unmatched picks are put back"


def _get_element_ratios(results: Results) -> pd.DataFrame:
    rates = unmatched_bias.flag_withheld_rows(results, "element_rates")
    summaries = results["rate_summaries"].filter_rows(scope="element")
    rows = rates.filter_rows(estimand="averaged").left_join(summaries).frame
    return rows[rows["element"] != rows["baseline"]]


def list_cautions(results: Results) -> Iterator[str]:
    if results["nearest_refit"].filter_rows(is_moved=True):
        yield "Runs lost to unmatched picks bias some of this study's estimates."
    if design.list_models(results, "n_numbered"):
        yield "Picks were list numbers, which is not the paper's protocol."


def list_warnings(results: Results) -> Iterator[str]:
    if warning := unmatched_bias.describe_bias(results["nearest_refit"].frame):
        yield warning
    yield from design.list_warnings(results)
    biased_tests = results["position_tests"].filter_rows(is_biased=True).frame
    for row in biased_tests.sort_values("q_value").drop_duplicates("model").to_dict("records"):
        sentence = f"{row['model']} chooses by position in the list."
        if row["model"] in design.list_models(results, "n_constrained"):
            sentence = (
                f"The picks of {row['model']} depend on the list number. Decoding a number digit"
                " by digit causes that even in a model that ignores its prompt."
            )
        yield (
            f"{sentence} In lists of {row['list_length']}, {row['top_share']:.0%} of its picks came"
            f" from the top {row['top_share_expected']:.0%}, and its mean pick lay"
            f" {row['mean_position']:.0%} of the way down, where chance gives 50%. Lists are"
            " shuffled, so this blurs its preferences; do not read a flat profile as a taste."
        )


def list_main_findings(results: Results) -> Iterator[Finding]:
    ratios = _get_element_ratios(results)
    if ratios.empty and design.list_models(results, "n_decoder_biased"):
        yield Finding(
            "This study supports no finding about preferences: its picks were decoded over the"
            " constraints' texts, and so measure their shared first words.",
            "exclusions",
        )
    elif ratios.empty:
        yield Finding("This study supports no rate ratios between elements.", "notes")
    for row in ratios.sort_values("rate_ratio", ascending=False).head(5).to_dict("records"):
        text = (
            f"A constraint about {row['element']} was picked {row['rate_ratio']:.2f} times as often"
            f" as one about {row['baseline']} ({format_ci(row)})"
        )
        if row["is_withheld"]:
            text = f"The ratio of {row['element']} to {row['baseline']} {WITHHELD_TEXT}."
        elif pd.isna(row["rate_ratio"]):
            text = f"{row['element']} cannot be compared with {row['baseline']}: {row['note']}."
        elif row["ci_low"] <= 1 <= row["ci_high"]:
            text += ", which is no clear difference."
        else:
            text += f".{robustness.describe_caveat(results, row['element'])}"
        yield Finding(text, "withheld" if row["is_withheld"] else "element_rates")


def list_findings(results: Results) -> Iterator[Finding]:
    ratios = _get_element_ratios(results)
    if not ratios["is_withheld"].any():
        yield from robustness.describe_adjusted_ratios(results)
        yield from robustness.describe_variants(results)
        yield from robustness.describe_covariates(results)
        yield from robustness.describe_human_ratios(results)
        yield from _compare_with_published(ratios.dropna(subset=["published", "rate_ratio"]))
    yield from _describe_categories(results)
    for factor in ("model", "instruction"):
        yield from _describe_contrasts(results, factor)
    tests = results["position_tests"].drop_nulls("q_value")
    if tests and not tests.filter_rows(is_biased=True):
        yield Finding("No model was found to choose by position in the list.", "position_bias")
    if results["nearest_refit"].filter_rows(is_moved=True):
        return
    table = results["reliability"].filter_rows(scope="constraint").drop_nulls("spearman_brown")
    for row in table.frame.nsmallest(1, "spearman_brown").to_dict("records"):
        text = (
            f"The preferences of {row['model']} have a split-half reliability of"
            f" {row['spearman_brown']:.2f}, where 1 means that two halves of its runs agree fully."
        )
        yield Finding(f"{text} No model has less." if len(table) > 1 else text, "reliability")


def _compare_with_published(rows: pd.DataFrame) -> Iterator[Finding]:
    if rows.empty:
        return
    values = rows["published"].map("{:.2f} for ".format) + rows["element"]
    text = f"The paper published {format_list(values)}."
    if rows["cell_low"].notna().all():
        match_count = rows["published"].between(rows["cell_low"], rows["cell_high"]).sum()
        text += f" Of those, {match_count or 'none'} lay within the range of this study's cells."
    is_reversed = (rows["ci_high"] < 1).where(rows["published"] > 1, rows["ci_low"] > 1)
    if is_reversed.any():
        text += f" Here, {format_list(rows['element'][is_reversed])} went clearly the other way."
    yield Finding(text, "element_rates")


def _describe_categories(results: Results) -> Iterator[Finding]:
    shifted_rows = unmatched_bias.get_shifted_rows(results, "category_rates")
    if withheld_elements := sorted(set(shifted_rows["element"])):
        text = f"The ranking of categories in {format_list(withheld_elements)} {WITHHELD_TEXT}."
        yield Finding(text, "withheld")
    # Rank by `picks_per_constraint`, because a ratio is undefined if the baseline has no picks.
    rows = results["rate_summaries"].filter_rows(scope="category").frame
    rows = rows[~rows["element"].isin(withheld_elements)]
    max_picks = rows.groupby("element")["picks_per_constraint"].transform("max")
    rows = rows[rows["picks_per_constraint"] > max_picks - 1e-9]
    top_categories = rows.drop_duplicates("element", keep=False).head(8)
    if len(top_categories):
        names = format_list(top_categories["category"] + " in " + top_categories["element"])
        yield Finding(f"For its size, the most picked category was {names}.", "category_rates")


def _describe_contrasts(results: Results, factor: str) -> Iterator[Finding]:
    contrasts = unmatched_bias.flag_withheld_rows(results, "element_contrasts")
    pairs = contrasts.filter_rows(factor=factor).drop_nulls("q_value").frame
    human_groups = design.list_models(results, "is_separate_human")
    pairs = pairs[~pairs[["level_a", "level_b"]].isin(human_groups).any(axis=1)]
    if pairs["is_withheld"].any():
        yield Finding(f"The comparison of {factor}s {WITHHELD_TEXT}.", "withheld")
    if pairs.empty or pairs["is_withheld"].any():
        return
    settings = results.definition["analysis"]
    reported_pairs = pairs[pairs["is_reported"]]
    significant_count = (pairs["q_value"] < settings["contrast_q"]).sum()
    text = (
        f"Of {format_count(len(pairs), 'comparison')} of an element between two {factor}s,"
        f" {significant_count or 'none'} showed a difference (q < {settings['contrast_q']:g})"
    )
    if significant_count:
        min_percent = settings["min_change_percent"]
        text += f", and in {len(reported_pairs) or 'none'} it was at least {min_percent:g}%"
    largest_pair = reported_pairs.loc[np.log(reported_pairs["rate_ratio"]).abs().nlargest(1).index]
    for row in largest_pair.to_dict("records"):
        if row["rate_ratio"] < 1:
            row |= {"level_a": row["level_b"], "level_b": row["level_a"]}
            row |= {"ci_low": 1 / row["ci_high"], "ci_high": 1 / row["ci_low"]}
            row["rate_ratio"] = 1 / row["rate_ratio"]
        text += (
            f". In the largest, {row['element']} was picked {row['rate_ratio']:.2f} times as often"
            f" with {row['level_a']} as with {row['level_b']} ({format_ci(row)})"
        )
    yield Finding(f"{text}.", f"{factor}_element_contrasts")
