"""Tests of position bias.

Each run's list is shuffled independently. Under the null hypothesis of no position bias, the picked
positions are therefore a uniformly random subset, which gives exact null means and variances.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from storyprobe_analysis.estimators import Ints
from storyprobe_analysis.estimators.inference import compute_q_values
from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.selection.data import SelectionData

BIN_COUNT = 10
MIN_EXPECTED_PICKS = 5
UNTESTABLE_NOTE = "no test, because too few constraints were picked or passed over"


def run_position_test(picks: Ints, discordant_pair_count: int) -> dict[str, float | str | None]:
    """Test `picks`, indexed by position, for a linear trend and for a non-uniform shape.

    `discordant_pair_count` is the sum over the runs of (picked count x unpicked count).
    """
    list_length = len(picks)
    pick_count = picks.sum()
    # The counts have covariance `variance` x (identity - 1 / list_length).
    variance = discordant_pair_count / max(list_length * (list_length - 1), 1)
    position = (np.arange(list_length) + 0.5) / list_length
    bin_index = np.arange(list_length) * min(BIN_COUNT, list_length) // list_length
    bin_picks = np.bincount(bin_index, picks)
    bin_widths = np.bincount(bin_index)
    p_trend = p_shape = np.nan
    if variance * list_length >= MIN_EXPECTED_PICKS:
        offsets = position - 0.5
        p_trend = float(chdtrc(1, (offsets @ picks) ** 2 / (variance * offsets @ offsets)))
    if variance * bin_widths.min() >= MIN_EXPECTED_PICKS:
        residuals = bin_picks - pick_count * bin_widths / list_length
        p_shape = chdtrc(len(bin_widths) - 1, (residuals**2 / bin_widths).sum() / variance)
    return {
        "mean_position": position @ picks / pick_count if pick_count else np.nan,
        "top_share": bin_picks[0] / pick_count if pick_count else np.nan,
        "top_share_expected": bin_widths[0] / list_length,
        "p_trend": p_trend,
        "p_shape": p_shape,
        "p_value": p_trend if np.isnan(p_shape) else min(1, 2 * p_trend, 2 * p_shape),
        "note": UNTESTABLE_NOTE if np.isnan(p_trend) else None,
    }


def compute_position_tables(study: SelectionData) -> NamedTables:
    rates = study.query("from position_counts where study = $study order by all")
    if rates.empty:
        text = "No valid run has a fully shuffled list in a known order."
        yield make_note("position_tests", text)
        return
    rates["pick_rate"] = rates["picks"] / rates["n_runs"]
    list_groups = rates.groupby(["model", "list_length"])
    rates["expected_rate"] = list_groups["pick_rate"].transform("mean")
    yield "position_rates", rates
    bin_index = (rates["list_position"] - 0.5) / rates["list_length"] * BIN_COUNT // 1
    expected_picks = rates["expected_rate"] * rates["n_runs"]
    rates = rates.assign(depth=(bin_index + 0.5) / BIN_COUNT, expected=expected_picks)
    bins = rates.groupby(["model", "depth"])[["picks", "expected"]].sum().reset_index()
    yield "position_bands", bins.assign(lift=bins["picks"] / bins["expected"])
    tests = pd.DataFrame(
        rows.iloc[0].to_dict()
        | run_position_test(rows["picks"].to_numpy(), rows["split_pairs"].iloc[0])
        for _, rows in list_groups
    )
    q_values = compute_q_values(tests["p_value"], tests["model"].isin(study.baseline.humans))
    is_biased = q_values < study.settings["contrast_q"]
    yield "position_tests", tests.assign(q_value=q_values, is_biased=is_biased)
    for model in tests["model"][is_biased].unique():
        yield make_note(
            "position_tests",
            f"The picks of {study.get_label(model)} depend on their place in the list. Shuffling"
            " keeps that from favouring any constraint, but it pulls the model's ratios towards 1"
            " and raises its diversity, so its differences from other models need not be"
            " differences of taste.",
        )
