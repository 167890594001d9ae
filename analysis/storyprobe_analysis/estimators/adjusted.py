"""Ratios between groups of constraints, with the constraint as the sampling unit.

A Poisson regression of each constraint's pick rate on its group and on any covariates, with HC3
errors. Constraints are assumed to be independent draws from their group's population.
Runs are also sampled, so errors are two-way clustered if picks are correlated within runs.
"""

from typing import NamedTuple

import numpy as np

from storyprobe_analysis.estimators import Bools, Columns, Floats, Ints, gee, inference

NO_PICKS = "not estimable, because nothing was picked here or in the baseline"
COLLINEAR = "cannot be adjusted for, because the elements and earlier covariates determine it"
TOO_FEW_CONSTRAINTS = "too few constraints for an interval or a test"


class AdjustedFit(NamedTuple):
    # One row per group: its ratio to the baseline group.
    ratios: Columns
    # One row per covariate: the ratio per unit increase.
    effects: Columns


def fit_ratios(
    cell_picks: list[Ints], group_index: Ints, baseline_index: int, covariates: Floats
) -> AdjustedFit:
    """`cell_picks` has one (fold, constraint) count matrix per cell; cells have equal weight.
    `covariates` has one row per constraint, and may have no columns."""
    rates, influence = _compute_relative_rates(cell_picks)
    group_count = group_index.max() + 1
    has_picks = np.bincount(group_index, rates) > 0
    mask = has_picks[group_index]
    # Standardized, so that a column's unit affects neither the rank nor convergence.
    std = np.where(np.ptp(covariates, axis=0) > 0, covariates.std(axis=0), np.inf)
    x = np.hstack([np.eye(group_count)[group_index], (covariates - covariates.mean(axis=0)) / std])
    ranks = [np.linalg.matrix_rank(x[mask, : i + 1], tol=1e-8) for i in range(x.shape[1])]
    is_independent = np.diff(ranks, prepend=0) > 0
    contrasts = np.diag(np.append(np.ones(group_count), 1 / std))[:, is_independent]
    contrasts[:group_count] -= np.eye(x.shape[1])[baseline_index, is_independent]
    is_estimable = is_independent.copy()
    is_estimable[:group_count] &= has_picks & has_picks[baseline_index]
    run_df = len(influence) - len(cell_picks)
    x = x[mask][:, is_independent]
    columns = _test_contrasts(rates[mask], influence[:, mask], x, contrasts, is_estimable, run_df)
    failure_notes = np.array([NO_PICKS] * group_count + [COLLINEAR] * len(std), object)
    columns["note"] = np.where(is_estimable, columns["note"], failure_notes)
    for key, values in columns.items():
        values[baseline_index] = 1 if key in inference.ESTIMATE_COLUMNS else None
    ratios = {key: values[:group_count] for key, values in columns.items()}
    return AdjustedFit(ratios, {key: values[group_count:] for key, values in columns.items()})


def _compute_relative_rates(cell_picks: list[Ints]) -> tuple[Floats, Floats]:
    """Each constraint's rate divided by the mean rate, and each fold's influence on that ratio."""
    rates = [fold_picks.sum(axis=0) / fold_picks.sum() for fold_picks in cell_picks]
    influence = []
    for fold_picks, rate in zip(cell_picks, rates, strict=True):
        residuals = (fold_picks - fold_picks.sum(axis=1)[:, None] * rate) / fold_picks.sum()
        influence.append(residuals * np.sqrt(len(fold_picks) / max(len(fold_picks) - 1, 1)))
    scale = len(rates[0]) / len(cell_picks)
    return scale * np.sum(rates, axis=0), scale * np.vstack(influence)


def _test_contrasts(
    y: Floats, influence: Floats, x: Floats, contrasts: Floats, is_estimable: Bools, run_df: int
) -> Columns:
    params, mu, is_converged = gee.fit_poisson(y, x, tolerance=1e-9)
    # A fitted rate below 1e-12 indicates separation: a covariate isolates unpicked constraints.
    is_converged &= bool(mu.min() > 1e-12)
    # Computed here because statsmodels' GLM returns HC0 for cov_type="HC3".
    loadings = np.linalg.pinv(x.T * mu @ x, hermitian=True) @ x.T
    residual_df = np.maximum(1 - mu * np.einsum("np,pn->n", x, loadings), 1e-9)
    weights = contrasts @ loadings
    variance = ((weights * (y - mu) / residual_df) ** 2).sum(axis=1)
    # Satterthwaite degrees of freedom, because a few constraints can dominate a contrast.
    components = (weights * mu) ** 2 / residual_df + 1e-100
    df = components.sum(axis=1) ** 2 / (components**2 / residual_df).sum(axis=1)
    df = df.clip(1e-3, max(x.shape[0] - x.shape[1], 1))
    # Covariance between constraints within runs. HC3 already includes their variances.
    run_variance = ((weights @ influence.T) ** 2).sum(axis=1)
    covariance = np.maximum(run_variance - weights**2 @ (influence**2).sum(axis=0), 0)
    run_share = covariance / (variance + covariance + 1e-100)
    df = 1 / ((1 - run_share) ** 2 / df + run_share**2 / max(run_df, 1))
    estimate = np.where(is_estimable & is_converged, contrasts @ params, np.nan)
    correction = inference.Correction(df, np.ones(len(df)))
    columns = inference.run_wald_tests(estimate, variance + covariance, correction)
    columns["note"][columns["note"] == inference.TOO_FEW_RUNS] = TOO_FEW_CONSTRAINTS
    if not is_converged:
        columns["note"][:] = gee.NOT_CONVERGED
    return inference.to_ratio_scale(columns)
