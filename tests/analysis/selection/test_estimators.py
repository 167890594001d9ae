"""Constraint tests, axes, position, profiles and comparisons, against independent computations."""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration import run_calibration
from storyprobe_analysis.selection import axes, conditions, constraints, profiles
from storyprobe_analysis.selection.compare import Moments, estimate_share_change
from storyprobe_analysis.selection.position import run_position_test


def draw_uniform_picks(pick_counts, constraint_count, rng):
    return rng.permuted(
        np.arange(constraint_count) < np.array(pick_counts)[:, None], axis=1
    ).astype(int)


@given(st.integers(2, 4), st.lists(st.integers(0, 4), min_size=1, max_size=4), st.integers(0, 99))
def test_exact_p_values_equal_enumeration(constraint_count, pick_counts, seed):
    pick_counts = np.minimum(pick_counts, constraint_count)
    observed_counts = draw_uniform_picks(
        pick_counts, constraint_count, np.random.default_rng(seed)
    ).sum(axis=0)
    arrangements = product(*(combinations(range(constraint_count), k) for k in pick_counts))
    totals = np.array([sum(0 in run for run in runs) for runs in arrangements])
    expected_count = pick_counts.sum() / constraint_count
    expected_p_values = [
        [
            np.mean(abs(totals - expected_count) >= abs(observed_count - expected_count) - 1e-9),
            np.mean(totals >= observed_count),
            np.mean(totals <= observed_count),
        ]
        for observed_count in observed_counts
    ]
    p_values = constraints.compute_p_values(
        observed_counts, np.bincount(pick_counts), constraints.compute_exact_null
    )
    np.testing.assert_allclose(p_values.T, expected_p_values, atol=1e-12)


def test_exact_p_values_match_sampled_permutations():
    rng = np.random.default_rng(1)
    pick_counts = rng.binomial(10, 0.15, 160)
    observed_counts = draw_uniform_picks(pick_counts, 10, rng).sum(axis=0)
    totals = np.ravel([draw_uniform_picks(pick_counts, 10, rng).sum(axis=0) for _ in range(3_000)])
    deviations = np.abs(10 * totals - pick_counts.sum())
    expected_p_values = [
        np.mean(deviations >= abs(10 * observed_count - pick_counts.sum()))
        for observed_count in observed_counts
    ]
    p_values = constraints.compute_p_values(
        observed_counts, np.bincount(pick_counts), constraints.compute_exact_null
    )
    np.testing.assert_allclose(p_values[0], expected_p_values, atol=0.015)


def test_tail_p_values_are_accurate_and_positive_for_large_samples():
    observed_counts = np.array([2_200, 1_000, 3_200, 0, *[1_600] * 6])
    p_values = constraints.compute_p_values(
        observed_counts, np.array([0, 16_000]), constraints.compute_exact_null
    )
    assert p_values[1, 0] == pytest.approx(stats.binom.sf(2_199, 16_000, 0.1), rel=1e-8, abs=0)
    assert p_values[2, 1] == pytest.approx(stats.binom.cdf(1_000, 16_000, 0.1), rel=1e-8, abs=0)
    assert p_values[0, 2] == constraints.MIN_P_VALUE


def test_enrichment_ranks_axes_above_min_support_and_finds_shared_axes():
    test_counts = [("a", "over", "x", 6), ("a", "over", "y", 2), ("a", "under", "z", 3)]
    test_counts += [("b", "over", "y", 4), ("b", "under", "x", 3), ("b", "over", "x", 4)]
    test_counts += [("b", "under", "z", 3)]
    significant_tests = pd.DataFrame(
        [row[:3] for row in test_counts for _ in range(row[3])],
        columns=["model", "direction", "axis"],
    ).assign(element="e", category="c", dimension="d", code="k", weight=0.5)
    enrichment = axes.compute_enrichment(significant_tests, "model", min_support=3)
    overselected_axes = enrichment.query("level == 'a' and direction == 'over'").set_index("axis")
    assert overselected_axes["enrichment"].to_dict() == pytest.approx(
        {"x": 6 / 8 / (10 / 16), "y": 2 / 8 / (6 / 16)}
    )
    assert list(overselected_axes["rank"].isna()) == [False, True]
    shared_axes = axes.find_shared_axes(enrichment, level_count=2, max_rank=20)[
        ["axis", "level", "direction"]
    ]
    assert shared_axes.to_numpy().tolist() == [["x", "a", "over"], ["x", "b", "both"]]


def test_shift_is_none_when_condition_is_confounded_with_model():
    units = np.repeat([[0, 0, 0], [1, 1, 0]], 30, axis=0)
    picks = np.random.default_rng(1).multinomial(20, [0.5, 0.5], 60)
    assert conditions.build_regressions(units, picks)["wls"].estimate_shift() is None


def test_position_test_matches_pearson_and_detects_u_shaped_bias():
    picks = np.array([40, 25, 20, 18, 17, 17, 18, 20, 25, 40])
    result = run_position_test(picks, discordant_pair_count=picks.sum() * 9)
    assert result["p_shape"] == pytest.approx(stats.chisquare(picks).pvalue)
    assert result["p_trend"] == pytest.approx(1)
    assert result["p_value"] < 0.001


def test_diversity_counts_collisions_between_different_runs():
    run_picks = draw_uniform_picks([3] * 8, 6, np.random.default_rng(1))
    run_picks = np.pad(run_picks, [(0, 0), (0, 10)])
    collision_probability = np.mean([a @ b / 9 for a, b in permutations(run_picks, 2)])
    assert profiles.estimate_diversity(run_picks, 3)["effective_constraints"] == pytest.approx(
        1 / collision_probability
    )
    assert (
        profiles.estimate_diversity(np.tile(run_picks[0], (8, 1)), 3)["effective_constraints"] == 3
    )


def test_distance_and_reliability_are_unbiased_by_noise():
    rng = np.random.default_rng(1)
    noise = rng.normal(0, 2, (20, 500))
    true_effect = rng.choice([-0.5, 0.5], 500)
    assert profiles.estimate_distance(noise)["ci_low"] == 0
    assert profiles.estimate_distance(noise + true_effect)["distance"] == pytest.approx(
        0.5, abs=0.05
    )
    assert abs(profiles.estimate_reliability(noise, 1)["split_half_r"]) < 0.1
    expected_reliability = 0.25 / (0.25 + 4 / 20)
    reliability = profiles.estimate_reliability(noise + true_effect, 1)["spearman_brown"]
    assert reliability == pytest.approx(expected_reliability, abs=0.07)


def test_share_change_matches_cochran_mantel_haenszel():
    from statsmodels.stats.contingency_tables import StratifiedTable

    contingency_tables = [[[12, 28], [20, 10]], [[5, 45], [9, 51]]]
    pairs = [
        tuple(
            Moments(
                picked_count + unpicked_count,
                20,
                np.array([picked_count]),
                np.array([picked_count]),
            )
            for picked_count, unpicked_count in table
        )
        for table in contingency_tables
    ]
    expected_p_value = StratifiedTable(contingency_tables).test_null_odds().pvalue
    assert estimate_share_change(pairs)["p_value"] == pytest.approx([expected_p_value])


def test_calibration_rates_are_near_nominal():
    rates = {name: values.mean() for name, values in run_calibration(25, 3, 40).items()}
    assert 0.92 < rates["Coverage, category contrasts of models"] < 0.98
    assert 0.92 < rates["Coverage, category ratios, averaged"] < 0.98
    assert 0.02 < rates["Null, 3 vs 1-2, shifts with p < 0.05"] < 0.08
    assert rates["Null, constraint tests with p <= 0.05"] < 0.05
