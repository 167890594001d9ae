"""The GEE, against statsmodels on run-level rows and against R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from storyprobe_analysis.estimators import gee, inference
from storyprobe_analysis.estimators.rates import Rates
from storyprobe_analysis.estimators.sample import Sample
from tests.analysis.selection.reference import fit_run_level_gee

GROUPS = pd.DataFrame({"element": list("abcd"), "supply": [12, 30, 7, 21]})
GEEPACK_DIRECTORY = Path(__file__).parent / "geepack"


def build_sample(model_index, instruction_index, picks):
    model_index, instruction_index, picks = map(np.array, (model_index, instruction_index, picks))
    models = [f"m{i}" for i in range(model_index.max() + 1)]
    instructions = [f"i{i}" for i in range(instruction_index.max() + 1)]
    return Sample(models, instructions, model_index, instruction_index, picks).with_picks(picks)


@pytest.fixture
def sample():
    runs = pd.read_csv(GEEPACK_DIRECTORY / "runs.csv")
    return build_sample(runs["model"], runs["instruction"], runs.filter(like="picks"))


def estimate_overall_ratios(sample, **options):
    rates = Rates(sample, GROUPS, "a", **options).estimate_overall(("m0", "i0"))
    return rates.query("element != 'a'").sort_values(["estimand", "element"])


def convert_to_long_format(sample):
    run_index, group_index = np.indices(sample.picks.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "run_id": run_index,
            "model": sample.model[run_index],
            "instruction": sample.instruction[run_index],
            "group": GROUPS["element"].to_numpy()[group_index],
            "supply": GROUPS["supply"].to_numpy()[group_index],
            "picks": sample.picks.ravel(),
        }
    )


def test_estimands_match_geepack(sample):
    actual_ratios = estimate_overall_ratios(sample)
    expected_ratios = pd.read_csv(GEEPACK_DIRECTORY / "ratios.csv")
    assert list(actual_ratios["estimand"]) == list(expected_ratios["estimand"])
    np.testing.assert_allclose(
        np.log(actual_ratios["rate_ratio"]), expected_ratios["Estimate"], atol=1e-8
    )
    np.testing.assert_allclose(actual_ratios["std_error"], expected_ratios["Std.err"], atol=1e-8)


def test_exchangeable_fit_matches_statsmodels(sample):
    actual_ratios = estimate_overall_ratios(sample, exchangeable=True).query(
        "estimand == 'averaged'"
    )
    fit = fit_run_level_gee(convert_to_long_format(sample), "a", "averaged", exchangeable=True)
    np.testing.assert_allclose(np.log(actual_ratios["rate_ratio"]), fit.params[1:4], atol=1e-6)
    np.testing.assert_allclose(actual_ratios["std_error"], fit.bse[1:4], atol=1e-6)
    assert (
        np.abs(
            actual_ratios["rate_ratio"].to_numpy()
            - estimate_overall_ratios(sample)["rate_ratio"][:3]
        ).max()
        > 1e-4
    )


def test_unconverged_fit_returns_no_estimates(sample, monkeypatch):
    monkeypatch.setattr(gee, "MAX_ITERATIONS", 1)
    rates = estimate_overall_ratios(sample, exchangeable=True).query("estimand == 'averaged'")
    assert rates[["rate_ratio", "ci_low", "p_value"]].isna().all(axis=None)
    assert set(rates["note"]) == {gee.NOT_CONVERGED}


def test_zero_picks_for_model_affect_only_dependent_estimates(sample):
    sample.picks[sample.model == 2, 1] = 0
    rates = estimate_overall_ratios(sample).set_index(["estimand", "element"])
    assert list(rates.index[rates["rate_ratio"].isna()]) == [("averaged", "b")]
    assert rates.loc[("averaged", "b"), "note"] == gee.NO_PICKS
    contrasts = (
        Rates(sample, GROUPS, "a")
        .compare_levels("model", max_q=0.05, min_change_percent=10)
        .query("element == 'b'")
    )
    assert list(contrasts["p_value"].notna()) == [True, False, False]


def test_additive_fit_is_estimable_with_zero_and_missing_cells(sample):
    sample.picks[sample.cell_indices == 0, 2] = 0
    is_retained = sample.cell_indices != 5
    sample = build_sample(
        sample.model[is_retained], sample.instruction[is_retained], sample.picks[is_retained]
    )
    actual_ratios = estimate_overall_ratios(sample).query("estimand == 'averaged'")
    fit = fit_run_level_gee(convert_to_long_format(sample), "a", "averaged")
    np.testing.assert_allclose(np.log(actual_ratios["rate_ratio"]), fit.params[1:4], atol=1e-6)
    np.testing.assert_allclose(actual_ratios["std_error"], fit.bse[1:4], atol=1e-6)


def test_small_sample_uses_t_interval_above_min_df():
    picks = np.array([[5, 9, 3, 3], [4, 6, 5, 5], [7, 7, 2, 4], [3, 11, 4, 2], [6, 8, 1, 5]])
    row = estimate_overall_ratios(build_sample([0] * 5, [0] * 5, picks)).iloc[0]
    influence = picks[:, 1] / picks[:, 1].mean() - picks[:, 0] / picks[:, 0].mean()
    margin = stats.t.ppf(0.975, 4) * stats.sem(influence)
    assert np.log(row["ci_high"] / row["rate_ratio"]) == pytest.approx(margin)
    assert row["df"] == 4

    rates = estimate_overall_ratios(build_sample([0] * 3, [0] * 3, picks[:3]))
    assert rates["rate_ratio"].notna().all()
    assert rates[["ci_low", "p_value", "std_error"]].isna().all(axis=None)


def test_zero_variance_gives_no_interval():
    rates = estimate_overall_ratios(build_sample([0] * 40, [0, 1] * 20, [[2, 9, 4, 5]] * 40))
    assert rates["rate_ratio"].iloc[0] == pytest.approx((9 / 30) / (2 / 12))
    assert rates["p_value"].isna().all()
    assert set(rates["note"]) == {inference.NO_VARIATION}


@given(st.integers(0, 10_000), st.integers(1, 40), st.sampled_from([0.1, 0.5, 3]))
def test_sparse_samples_give_bounded_estimate_or_note(seed, run_count, mean_picks):
    rng = np.random.default_rng(seed)
    picks = rng.poisson(mean_picks, (run_count, 4))
    picks[0, 0] += 1
    sample = build_sample(rng.integers(3, size=run_count), rng.integers(3, size=run_count), picks)
    rates = Rates(sample, GROUPS, "a")
    assert rates.fit.is_converged
    for rows in (estimate_overall_ratios(sample), rates.estimate_cells().query("element != 'a'")):
        assert (rows["p_value"].isna() == rows["note"].notna()).all()
        assert rows["rate_ratio"].dropna().between(1e-5, 1e5).all()
