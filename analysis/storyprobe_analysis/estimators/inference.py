"""Wald inference with small-sample corrections, equivalence tests and FDR control."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit

from storyprobe_analysis.estimators import Columns, Floats, Ints

Z_95 = float(ndtri(0.975))
MIN_COVERAGE = 0.93
MIN_DF = 3
MIN_VARIANCE = 1e-14
ESTIMATE_COLUMNS = ("estimate", "ci_low", "ci_high")
TOO_FEW_RUNS = "too few runs for an interval or a test"
NO_VARIATION = "no interval or test, because the runs do not vary"
NO_INTERVAL = "no verdict, because the variant or the default has no interval"


class Correction(NamedTuple):
    """Infinite `df` and an `inflation` of 1 give the uncorrected normal interval."""

    df: Floats
    inflation: Floats


def compute_correction(design: Floats, run_counts: Ints, contrasts: Floats) -> Correction:
    """Satterthwaite degrees of freedom, and the factor that removes the sandwich variance's bias.

    `design` has one row per cell, with `run_counts` runs of equal variance. The correction applies
    only to contrasts whose uncorrected 95% interval would cover less than MIN_COVERAGE.
    """
    design = design[run_counts > 0]
    counts = run_counts[run_counts > 0]
    loadings = np.linalg.pinv(design.T * counts @ design, rtol=1e-10, hermitian=True) @ design.T
    residual_df = np.maximum(counts * (1 - np.einsum("gp,pg->g", design, loadings)), 1e-9)
    variances = (contrasts @ loadings) ** 2 * counts + 1e-100
    df = variances.sum(axis=1) ** 2 / (variances**2 / residual_df).sum(axis=1)
    inflation = variances.sum(axis=1) / (variances * residual_df / counts).sum(axis=1)
    is_covered = 2 * stdtr(df, Z_95 / np.sqrt(inflation)) - 1 >= MIN_COVERAGE
    return Correction(np.where(is_covered, np.inf, df.round(6)), np.where(is_covered, 1, inflation))


def run_wald_tests(estimate: Floats, variance: Floats, correction: Correction) -> Columns:
    """95% intervals and two-sided tests. Unreliable results are NaN; `note` has the reason."""
    df = np.broadcast_to(correction.df, estimate.shape)
    note = np.where(df < MIN_DF, TOO_FEW_RUNS, np.where(variance < MIN_VARIANCE, NO_VARIATION, ""))
    std_error = np.sqrt(np.where((note == "") & np.isfinite(estimate), variance, np.nan))
    corrected_error = std_error * np.sqrt(correction.inflation)
    margin = corrected_error * stdtrit(correction.df, 0.975)
    return {
        "estimate": estimate,
        "ci_low": estimate - margin,
        "ci_high": estimate + margin,
        "p_value": 2 * stdtr(df, -np.abs(estimate) / corrected_error),
        "std_error": std_error,
        "df": np.where(np.isfinite(df * std_error), df, np.nan),
        "note": np.where(note == "", np.array(None), note),
    }


def to_ratio_scale(columns: Columns) -> Columns:
    with np.errstate(over="ignore"):
        return columns | {key: np.exp(columns[key]) for key in ESTIMATE_COLUMNS}


def compare_ratios(ratios_a: Columns, ratios_b: Columns, margin_percent: float) -> Columns:
    """Equivalence test of two independent samples' ratios, with Welch's degrees of freedom.

    The verdict is `holds` if the whole interval is within the margin in either direction,
    otherwise `differs` if the interval excludes 1, otherwise `undecided`.
    """
    variance_a, df_a = _recover_variance(ratios_a)
    variance_b, df_b = _recover_variance(ratios_b)
    variance = variance_a + variance_b
    with np.errstate(divide="ignore"):
        df = variance**2 / (variance_a**2 / df_a + variance_b**2 / df_b)
    estimate = np.log(ratios_a["estimate"] / ratios_b["estimate"])
    columns = run_wald_tests(estimate, variance, Correction(df, np.ones(df.shape)))
    margin = np.log1p(margin_percent / 100)
    is_equivalent = (columns["ci_low"] >= -margin) & (columns["ci_high"] <= margin)
    is_different = (columns["ci_low"] > 0) | (columns["ci_high"] < 0)
    verdicts = np.select([is_equivalent, is_different], ["holds", "differs"], "undecided")
    return to_ratio_scale(columns) | {
        "verdict": verdicts.astype(object),
        "note": np.where(np.isnan(columns["ci_low"]), NO_INTERVAL, np.array(None)),
    }


def _recover_variance(ratios: Columns) -> tuple[Floats, Floats]:
    """Variance and df from the interval, which includes the small-sample correction."""
    df = np.where(np.isnan(ratios["df"]), np.inf, ratios["df"])
    return (np.log(ratios["ci_high"] / ratios["ci_low"]) / (2 * stdtrit(df, 0.975))) ** 2, df


def compute_q_values(p_values: ArrayLike, is_second_family: ArrayLike = False) -> Floats:
    """Benjamini-Hochberg q-values within each of two families, ignoring NaN p-values."""
    from statsmodels.stats.multitest import fdrcorrection

    q_values = np.array(p_values, dtype=float)
    for family_index in (0, 1):
        is_tested = ~np.isnan(q_values) & (np.asarray(is_second_family, dtype=bool) == family_index)
        q_values[is_tested] = fdrcorrection(q_values[is_tested])[1]
    return q_values
