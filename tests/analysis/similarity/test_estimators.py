import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats import contingency_tables, multitest, proportion

from storyprobe_analysis.estimators.proportions import (
    adjust_holm,
    bootstrap_difference,
    compute_wilson_interval,
    run_mcnemar_test,
)
from storyprobe_analysis.similarity.tuning import cross_validate

COUNT_STRATEGY = st.integers(0, 300)


@given(COUNT_STRATEGY, COUNT_STRATEGY)
def test_wilson_and_mcnemar_match_statsmodels(win_count, loss_count):
    pair_count = win_count + loss_count + 1
    expected_interval = proportion.proportion_confint(win_count, pair_count, method="wilson")
    assert compute_wilson_interval(win_count, pair_count) == pytest.approx(
        expected_interval, abs=1e-12
    )
    expected_p_value = contingency_tables.mcnemar([[0, win_count], [loss_count, 0]]).pvalue
    assert run_mcnemar_test(win_count, loss_count) == pytest.approx(expected_p_value)


def test_holm_matches_statsmodels():
    p_values = pd.Series([0.04, 0.001, 0.5, 0.04, 0.012, 0.9])
    expected = multitest.multipletests(p_values, method="holm")[1]
    assert list(adjust_holm(p_values).sort_index()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("win_count", "loss_count", "pair_count"), [(13, 7, 400), (0, 0, 9), (5, 0, 5), (2, 9, 30)]
)
def test_exact_bootstrap_matches_monte_carlo_bootstrap(win_count, loss_count, pair_count):
    differences = np.repeat(
        [1, -1, 0], [win_count, loss_count, pair_count - win_count - loss_count]
    ).astype(np.int8)
    bootstrap_means = (
        np.random.default_rng(1).choice(differences, (40_000, pair_count)).mean(axis=1)
    )
    expected = np.quantile(bootstrap_means, [0.025, 0.975], method="inverted_cdf")
    assert bootstrap_difference(win_count, loss_count, pair_count) == pytest.approx(expected)


def test_cross_validation_removes_selection_bias_and_retains_true_effect():
    rng = np.random.default_rng(1)
    noise_matrices = [rng.integers(-1, 2, (200, 100)) for _ in range(200)]
    assert np.mean([deltas.sum(axis=1).max() for deltas in noise_matrices]) > 20
    assert abs(np.mean([cross_validate(deltas, rng).sum() for deltas in noise_matrices])) < 3
    noise_matrices[0][17] = 1
    assert cross_validate(noise_matrices[0], rng).sum() == 100
