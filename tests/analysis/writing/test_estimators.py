"""The writing estimators against independent computations, and their calibration."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks import writing_calibration as calibration
from storyprobe_analysis.estimators import clustered, correlation, diversity
from storyprobe_analysis.writing.story_cards import find_quotation_spans
from tests.workspace import ROOT

PPI_REFERENCE = pd.read_csv(Path(__file__).with_name("ppi") / "reference.csv")
TTCW_PATH = ROOT.parent / "shared/data/ttcw/labels.csv"
RANDOM_GENERATORS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def simulate_checks(rng, story_count, max_check_count=12):
    story_indices = np.repeat(
        np.arange(story_count), rng.integers(1, max_check_count + 1, story_count)
    )
    is_positive = rng.random(len(story_indices)) < rng.beta(1, 2, story_count)[story_indices]
    return story_indices, is_positive * 1.0


def draw_unit_vectors(rng, vector_count, dimension_count=8):
    vectors = rng.normal(0.4, 1, (vector_count, dimension_count))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_rate_interval_matches_cluster_robust_wls():
    rng = np.random.default_rng(0)
    story_indices, verdicts = simulate_checks(rng, story_count=2000)
    weights = rng.choice([1.0, 3.0], 2000)[story_indices]
    model = sm.WLS(verdicts, np.ones(len(verdicts)), weights)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": story_indices})
    actual = clustered.estimate_rate(story_indices, verdicts, weights).estimate
    assert actual == pytest.approx([fit.params[0], *fit.conf_int()[0]], abs=2e-4)


def test_zero_rate_has_nonzero_interval_width():
    actual = clustered.estimate_rate(np.arange(50), np.zeros(50)).estimate
    assert actual == pytest.approx([0, *stats.binomtest(0, 50).proportion_ci()], abs=0.005)


def test_lift_of_independent_samples_matches_newcombe_interval():
    assigned_rate = clustered.estimate_rate(np.arange(500), (np.arange(500) < 490) * 1.0)
    unassigned_rate = clustered.estimate_rate(np.arange(500, 1300), np.zeros(800))
    expected = confint_proportions_2indep(490, 500, 0, 800, method="newcomb")
    assert clustered.subtract_rates(assigned_rate, unassigned_rate) == pytest.approx(
        [0.98, *expected], abs=1e-4
    )


@pytest.mark.parametrize("reference_row", list(PPI_REFERENCE.itertuples(index=False)))
def test_unclustered_ppi_rate_matches_ppi_python(reference_row):
    labels = np.repeat([0, 0, 1, 1, np.nan, np.nan], reference_row[:6])
    verdicts = np.repeat([0.0, 1, 0, 1, 0, 1], reference_row[:6])
    actual = clustered.estimate_ppi_rate(
        np.arange(len(labels)), verdicts, labels, np.ones(len(labels))
    )
    point_estimate, ci_low, ci_high = actual.estimate
    assert point_estimate == pytest.approx(
        reference_row.at_power_0
        + actual.power * (reference_row.at_power_1 - reference_row.at_power_0),
        abs=1e-9,
    )
    # The tuned lambdas differ slightly: ppi-python estimates the verdict variance on all checks.
    assert point_estimate == pytest.approx(reference_row.estimate, abs=0.002)
    assert ci_high - ci_low == pytest.approx(reference_row.high - reference_row.low, rel=0.02)
    # Wilson's interval is shifted toward 0.5, and ppi-python's is symmetric.
    assert (ci_low, ci_high) == pytest.approx((reference_row.low, reference_row.high), abs=0.004)


def test_ppi_variance_has_lower_bound_when_judge_matches_every_label():
    story_indices = np.arange(10_000)
    verdicts = story_indices % 2 * 1.0
    labels = np.where(story_indices < 40, verdicts, np.nan)
    _, ci_low, ci_high = clustered.estimate_ppi_rate(
        story_indices, verdicts, labels, np.ones(10_000)
    ).estimate
    assert 0.06 < ci_high - 0.5 < 0.08 and 0.06 < 0.5 - ci_low < 0.08


@given(RANDOM_GENERATORS, st.integers(2, 30), st.floats(0, 1))
def test_intervals_contain_estimate_and_are_symmetric_under_negation(rng, story_count, error_rate):
    story_indices, true_labels = simulate_checks(rng, story_count)
    verdicts = np.where(rng.random(len(story_indices)) < error_rate, 1 - true_labels, true_labels)
    labels = np.where(story_indices < rng.integers(2, story_count + 1), true_labels, np.nan)
    weights = 1 + story_indices % 2
    actual = clustered.estimate_ppi_rate(story_indices, verdicts, labels, weights)
    point_estimate, ci_low, ci_high = actual.estimate
    assert 0 <= ci_low <= point_estimate <= ci_high <= 1 and ci_low < ci_high
    assert 0 <= actual.power <= 1 + 1e-9
    negated_estimate = clustered.estimate_ppi_rate(
        story_indices, 1 - verdicts, 1 - labels, 7 * weights
    ).estimate
    assert negated_estimate == pytest.approx(
        [1 - point_estimate, 1 - ci_high, 1 - ci_low], abs=1e-6
    )
    lift = clustered.subtract_rates(actual, clustered.estimate_rate(story_indices, verdicts))
    assert lift.low < lift.high and lift.low <= lift.value <= lift.high


def test_unclustered_kappa_matches_statsmodels():
    contingency_table = np.array([[2400, 300], [200, 700]])
    verdicts_a = np.repeat([0.0, 0, 1, 1], contingency_table.ravel())
    verdicts_b = np.repeat([0.0, 1, 0, 1], contingency_table.ravel())
    expected = cohens_kappa(contingency_table)
    actual = clustered.estimate_kappa(np.arange(3600), verdicts_a, verdicts_b, np.ones(3600))
    assert actual == pytest.approx(
        [expected.kappa, expected.kappa_low, expected.kappa_upp], abs=0.002
    )


@given(RANDOM_GENERATORS)
def test_rank_correlation_equals_mean_within_category_spearman(rng):
    category_indices = np.arange(60) // 10
    x, y = rng.normal(size=(2, 60))
    [pooled_correlation] = correlation.correlate_ranks(
        category_indices, (x + 9 * category_indices)[None], np.exp(y + x + category_indices)
    )
    masks = [category_indices == index for index in range(6)]
    category_correlations = [stats.spearmanr(x[mask], (y + x)[mask])[0] for mask in masks]
    assert pooled_correlation.value == pytest.approx(np.mean(category_correlations))
    (_, ci_low, ci_high), p_value = correlation.run_t_test(pooled_correlation)
    assert (p_value < 0.05) == (not ci_low <= 0 <= ci_high)


def test_rank_correlation_requires_variation_and_minimum_sample_size():
    category_indices = np.arange(60) // 10
    x = np.arange(60.0)
    assert correlation.correlate_ranks(category_indices, x[None], category_indices * 1.0) == [None]
    assert correlation.correlate_ranks(category_indices, category_indices[None] * 1.0, x) == [None]
    [small_sample_correlation] = correlation.correlate_ranks(
        category_indices, x[None], np.where(x < 8, x % 3, np.nan)
    )
    assert np.isnan(correlation.run_t_test(small_sample_correlation)[1])


def test_mean_cosine_variance_matches_jackknife():
    vectors = draw_unit_vectors(np.random.default_rng(0), vector_count=200)
    cosines = vectors @ vectors.T
    pair_mask = ~np.eye(200, dtype=bool)
    point_estimate, ci_low, ci_high = diversity.estimate_pair_mean(cosines, pair_mask)
    assert point_estimate == pytest.approx(np.mean([a @ b for a, b in combinations(vectors, 2)]))
    jackknife_means = [cosines[pair_mask & np.outer(mask, mask)].mean() for mask in pair_mask]
    assert (ci_high - ci_low) / 2 == pytest.approx(
        1.972 * np.sqrt(199 * np.var(jackknife_means)), rel=0.03
    )


def test_disjoint_pairs_match_one_sample_t_interval():
    values = np.random.default_rng(0).random(400)
    actual = diversity.estimate_pair_mean(np.diag(values), np.eye(400, dtype=bool))
    assert actual[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=2e-4)


@given(st.integers(1, 8), st.integers(1, 4))
def test_vendi_score_counts_distinct_vectors(distinct_count, copy_count):
    vectors = np.tile(np.eye(8)[:distinct_count], (copy_count, 1))
    assert diversity.estimate_vendi(vectors).value == pytest.approx(distinct_count)


def test_quotation_spans_ignore_case_punctuation_and_ellipses():
    text = "Straße! “Don’t  go,” she *said*. Later, she said no."
    spans = find_quotation_spans(text, ['"don\'t go" SHE said', "Later ... she said", "…"])
    highlighted_texts = [text[start:end] for start, end in spans]
    assert highlighted_texts == ["Don’t  go,” she *said", "Later", "she said"]


def test_simulated_coverage_is_nominal_except_for_biased_judge():
    estimates = calibration.simulate_studies(120, np.random.default_rng(1))
    summaries = calibration.compute_coverage(estimates)
    assert summaries["Biased judge, uncorrected: lift"].coverage < 0.15
    assert summaries["Own minus others', planted"].mean_estimate > 0.25
    coverages = {
        name: row.coverage for name, row in summaries.items() if not re.search("Biased|60", name)
    }
    assert min(coverages.values()) > 0.88 and 0.93 < np.mean(list(coverages.values())) < 0.97, (
        coverages
    )


@pytest.mark.skipif(not TTCW_PATH.exists(), reason=f"requires the TTCW labels at {TTCW_PATH}")
def test_corrected_interval_covers_ttcw_expert_rate():
    estimates = calibration.resample_ttcw(
        pd.read_csv(TTCW_PATH), "gpt4", 200, np.random.default_rng(1)
    )
    coverages = {
        name: row.coverage for name, row in calibration.compute_coverage(estimates).items()
    }
    assert coverages["Corrected"] >= 0.93 and coverages["Corrected, drawn anew"] >= 0.92
    assert coverages["Judge only"] == 0 and coverages["Corrected, ignoring stories"] < 0.8
