"""Adjusted ratios, equivalence tests and human groups, against independent computations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration import run_calibration, simulate_robustness
from storyprobe_analysis.estimators import adjusted
from storyprobe_analysis.estimators.inference import compare_ratios
from storyprobe_analysis.estimators.rates import Rates
from storyprobe_analysis.estimators.sample import Sample

GROUP_INDEX = np.arange(60) % 3


def fit_single_fold(rates, group_index, baseline_index, covariates):
    """With one fold, the standard errors reflect only the variation between constraints."""
    return adjusted.fit_ratios([rates[None]], group_index, baseline_index, covariates)


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([0.01, 1, 1000]))
def test_adjusted_ratios_match_final_irls_step_with_hc3(seed, covariate_scale):
    rng = np.random.default_rng(seed)
    covariate = (rng.uniform(-2, 2, 60) + GROUP_INDEX) * covariate_scale
    rates = rng.lognormal(0.3 * covariate / covariate_scale, 0.4)
    x = np.column_stack(
        [np.ones(60), GROUP_INDEX == 0, GROUP_INDEX == 2, covariate / covariate_scale]
    )
    fitted_means = sm.GLM(rates, x, sm.families.Poisson()).fit(tol=1e-12).mu
    working_response = np.log(fitted_means) + rates / fitted_means - 1
    sqrt_weights = np.sqrt(fitted_means)
    reference_fit = sm.OLS(working_response * sqrt_weights, x * sqrt_weights[:, None]).fit(
        cov_type="HC3"
    )
    ratios, effects = fit_single_fold(
        rates, GROUP_INDEX, baseline_index=1, covariates=covariate[:, None]
    )
    assert np.log(ratios["estimate"][[0, 2]]) == pytest.approx(reference_fit.params[1:3], abs=1e-6)
    assert ratios["std_error"][[0, 2]] == pytest.approx(reference_fit.bse[1:3], rel=1e-5)
    assert effects["std_error"] * covariate_scale == pytest.approx(reference_fit.bse[3:], rel=1e-5)


def test_correlated_picks_give_run_clustered_standard_errors():
    element_picks = np.random.default_rng(0).integers(1, 9, (12, 3))
    element_picks[:, 2] = 20 - element_picks[:, :2].sum(axis=1)
    ratios, _ = adjusted.fit_ratios(
        [element_picks[:, GROUP_INDEX]], GROUP_INDEX, 0, np.empty((60, 0))
    )
    x = np.tile(np.c_[np.ones(3), np.eye(3)[:, 1:]], (12, 1))
    run_index = np.arange(36) // 3
    fit = sm.GLM(element_picks.ravel(), x, sm.families.Poisson()).fit(
        cov_type="cluster", cov_kwds={"groups": run_index}
    )
    assert ratios["std_error"][1:] == pytest.approx(fit.bse[1:], rel=0.06)


def test_inestimable_terms_get_notes_without_affecting_other_terms():
    rng = np.random.default_rng(0)
    rates = rng.lognormal(size=60) * (GROUP_INDEX != 2)
    independent_covariate = rng.normal(size=60)
    covariates = np.column_stack(
        [
            GROUP_INDEX * 2.0,
            np.full(60, 0.1),
            independent_covariate,
            3 * independent_covariate + GROUP_INDEX,
        ]
    )
    ratios, effects = fit_single_fold(rates, GROUP_INDEX, baseline_index=0, covariates=covariates)
    assert list(ratios["note"]) == [None, None, adjusted.NO_PICKS]
    assert list(effects["note"] == adjusted.COLLINEAR) == [True, True, False, True]
    reduced_ratios = fit_single_fold(
        rates, GROUP_INDEX, baseline_index=0, covariates=independent_covariate[:, None]
    ).ratios
    assert ratios["ci_low"][1] == pytest.approx(reduced_ratios["ci_low"][1])
    singleton_ratios = fit_single_fold(
        np.arange(1.0, 12), np.arange(11) // 10, baseline_index=0, covariates=np.empty((11, 0))
    ).ratios
    assert singleton_ratios["estimate"][1] == pytest.approx(2)
    assert singleton_ratios["note"][1] == adjusted.TOO_FEW_CONSTRAINTS
    has_zero_picks = np.arange(60) < 9
    separated_fit = fit_single_fold(
        rng.lognormal(size=60) * ~has_zero_picks,
        GROUP_INDEX,
        baseline_index=0,
        covariates=1.0 * has_zero_picks[:, None],
    )
    assert np.isnan(separated_fit.effects["estimate"]).all()


def build_t_interval(log_ratios):
    low, high = stats.ttest_1samp(log_ratios, 0).confidence_interval()
    log_bounds = {"estimate": log_ratios.mean(), "ci_low": low, "ci_high": high}
    return {key: np.exp([value]) for key, value in log_bounds.items()} | {
        "df": np.array([len(log_ratios) - 1.0])
    }


@pytest.mark.parametrize(
    ("log_shift", "std_dev", "expected_verdict"),
    [(0, 0.01, "holds"), (0.05, 0.01, "holds"), (0, 1, "undecided"), (-0.3, 0.05, "differs")],
)
def test_ratio_comparison_matches_welch_interval(log_shift, std_dev, expected_verdict):
    rng = np.random.default_rng(1)
    log_ratios_a = rng.normal(log_shift, std_dev, 6)
    log_ratios_b = rng.normal(0, std_dev / 2, 15)
    comparison = compare_ratios(build_t_interval(log_ratios_a), build_t_interval(log_ratios_b), 10)
    expected_interval = stats.ttest_ind(
        log_ratios_a, log_ratios_b, equal_var=False
    ).confidence_interval()
    assert np.log([comparison["ci_low"][0], comparison["ci_high"][0]]) == pytest.approx(
        expected_interval
    )
    assert comparison["verdict"][0] == expected_verdict


def test_human_only_instruction_does_not_affect_average():
    picks = np.random.default_rng(0).multinomial(20, [0.3, 0.7], 30)
    cell_index = np.arange(30) // 10
    groups = pd.DataFrame({"element": ["a", "b"], "supply": 5})
    mixed_sample = Sample(
        ["humans", "m"], ["survey", "x", "y"], np.sign(cell_index), cell_index, picks, ("humans",)
    )
    nonhuman_sample = Sample(["m"], ["x", "y"], np.zeros(20, int), cell_index[10:] - 1, picks[10:])
    actual_rates, expected_rates = (
        Rates(sample, groups, "a") for sample in (mixed_sample, nonhuman_sample)
    )
    pd.testing.assert_frame_equal(
        actual_rates.estimate_overall(("m", "x")), expected_rates.estimate_overall(("m", "x"))
    )
    assert actual_rates.estimate_profiles("model")["lift"].notna().all()


def test_adjustment_removes_length_confounding():
    mean_outcomes = {
        name: values.mean()
        for name, values in run_calibration(25, 2, 20, simulate_robustness).items()
    }
    assert mean_outcomes["Short text, Style's ratio, unadjusted"] > 1.15
    assert mean_outcomes["Short text, Style's ratio, adjusted"] == pytest.approx(1, abs=0.06)
    assert mean_outcomes["Coverage in general, unadjusted"] > 0.85
    assert mean_outcomes["Coverage, ratios to the default"] > 0.85
