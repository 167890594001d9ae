"""Rank correlations within categories, with the constraint as the sampling unit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit
from scipy.stats import rankdata

from storyprobe_analysis.estimators import Floats, Ints
from storyprobe_analysis.estimators.clustered import Estimate

MIN_DF = 10


class Correlation(NamedTuple):
    value: float
    # Each constraint's contribution to the error, for combining correlations on one sample.
    influence: Floats
    df: float


def correlate_ranks(strata: Ints, predictors: Floats, y: Floats) -> list[Correlation | None]:
    """One result per row of `predictors`: None if the row or `y` is constant. NaN is excluded."""
    values = np.vstack([y.round(12), predictors])
    is_observed = ~np.isnan(y)
    ranks = np.zeros(values.shape)
    unique_strata = np.unique(strata[is_observed])
    for stratum in unique_strata:
        mask = (strata == stratum) & is_observed
        ranks[:, mask] = rankdata(values[:, mask], axis=1) / (mask.sum() + 1) - 0.5
    # Centring uses one degree of freedom per category.
    df = int(is_observed.sum()) - len(unique_strata) - 1
    norms = np.asarray(np.linalg.norm(ranks, axis=1))
    if norms[0] < 1e-9:
        return [None] * len(predictors)
    y = ranks[0] / norms[0]

    def correlate_row(x: Floats) -> Correlation:
        value = float(x @ y)
        influence = x * y - value * (x**2 + y**2) / 2
        return Correlation(value, influence * np.sqrt(is_observed.sum() / max(df, 1)), df)

    rows = zip(ranks[1:], norms[1:], strict=True)
    return [correlate_row(row / norm) if norm > 1e-9 else None for row, norm in rows]


def average_correlations(correlations: Sequence[Correlation]) -> Correlation:
    values, influences, dfs = zip(*correlations, strict=True)
    return Correlation(float(np.mean(values)), np.mean(influences, axis=0), min(dfs))


def subtract_correlations(a: Correlation, b: Correlation) -> Correlation:
    return Correlation(a.value - b.value, a.influence - b.influence, min(a.df, b.df))


def run_t_test(correlation: Correlation) -> tuple[Estimate, float]:
    """The 95% interval and the two-sided p-value. Both are NaN if df < MIN_DF."""
    value, influence, df = correlation
    squared_influence = influence**2
    if df < MIN_DF or squared_influence.sum() < 1e-14:
        return Estimate(value), np.nan
    # A variance dominated by a few constraints has fewer degrees of freedom.
    df = min(df, 2 * squared_influence.sum() ** 2 / (squared_influence**2).sum())
    std_error = float(np.sqrt(squared_influence.sum()))
    margin = std_error * float(stdtrit(df, 0.975))
    p_value = 2 * float(stdtr(df, -abs(value) / std_error))
    return Estimate(value, value - margin, value + margin), p_value
