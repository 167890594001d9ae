"""Each system's accuracy, position bias and cost. Adds intervals and tests to counts from dbt."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from storyprobe_analysis.estimators import proportions
from storyprobe_analysis.estimators.proportions import bootstrap_difference, compute_wilson_interval
from storyprobe_analysis.results.source import Source


def read_view(source: Source, view: str, condition: str = "true") -> pd.DataFrame:
    """The study's rows of `intermediate.{view}` that satisfy the SQL `condition`, sorted."""
    return source.query(
        f"from intermediate.{view} where study = $study and {condition} order by all"
    )


def compute_evaluation_tables(source: Source) -> dict[str, pd.DataFrame]:
    counts = read_view(source, "int_judgment_counts")
    system_counts = counts[counts["breakdown"] == "system"]
    accuracy = system_counts[system_counts["triples"] > system_counts["n_unlabelled"]]
    review_changes = system_counts[system_counts["has_review"] & (system_counts["n"] > 0)]
    subsets = counts[counts["breakdown"] == "subset"]
    system_pairs = read_view(source, "int_system_pairs")
    aspect_votes = read_view(source, "int_aspect_vote_counts")
    position_bias = read_view(source, "int_position_bias_counts")
    for table in (accuracy, subsets, aspect_votes):
        _add_interval(table, compute_wilson_interval, "n_correct n")
    _add_interval(accuracy, compute_wilson_interval, "n_correct n_answered", prefix="answered_")
    _add_interval(review_changes, bootstrap_difference, "helpful harmful n")
    _add_interval(system_pairs, bootstrap_difference, "only_a only_b n")
    _add_interval(position_bias, bootstrap_difference, "always_first always_second n")
    _add_p_value(review_changes, "helpful", "harmful")
    _add_p_value(aspect_votes, "helpful", "harmful")
    _add_p_value(system_pairs, "only_a", "only_b")
    _add_p_value(position_bias, "always_first", "always_second")
    system_pairs["p_holm"] = proportions.adjust_holm(system_pairs["p_value"])
    # The share of verdicts for the first position is (1 + the paired difference) / 2.
    differences = position_bias[["difference", "ci_low", "ci_high"]]
    position_bias[["first_share", "ci_low", "ci_high"]] = (1 + differences) / 2
    return {
        "judge_accuracy": accuracy,
        "judge_statuses": counts[counts["breakdown"] == "status"],
        "judge_subsets": subsets,
        "judge_flips": review_changes,
        "judge_comparisons": system_pairs,
        "aspect_votes": aspect_votes,
        "position_bias": position_bias,
        "judge_costs": read_view(source, "int_system_costs"),
    }


def _add_interval(
    table: pd.DataFrame, estimator: Callable[..., object], count_columns: str, prefix: str = ""
) -> None:
    """Call `estimator` on each row's space-separated `count_columns`, and store the bounds."""
    intervals = [estimator(*row) for row in table[count_columns.split()].to_numpy().tolist()]
    table[[f"{prefix}ci_low", f"{prefix}ci_high"]] = np.array(intervals, float).reshape(-1, 2)


def _add_p_value(table: pd.DataFrame, win_column: str, loss_column: str) -> None:
    p_values = map(proportions.run_mcnemar_test, table[win_column], table[loss_column], strict=True)
    table["p_value"] = np.where(table["n"] > 0, list(p_values), np.nan)
