"""The Poisson GEE for the allocation of each run's picks to groups (elements or categories).

log E[picks] = log(the run's picks) + group x model + group x instruction. A group's supply is
the same in every run, so its offset only shifts the estimates and needs no second fit.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, orth
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy

from storyprobe_analysis.estimators import Bools, Columns, Floats, Ints, inference
from storyprobe_analysis.estimators.sample import Sample, sum_by_group

NO_PICKS = "not estimable, because a model or instruction has no picks here or in the baseline"
NOT_CONVERGED = "not estimable, because the fit did not converge"
MAX_ITERATIONS = 60


class Support(NamedTuple):
    """The cells where a group's fitted rate is positive, and a basis of the estimable contrasts."""

    cell_mask: Bools
    basis: Floats


@dataclass
class Fit:
    """Arrays have one entry per group. A contrast is a row of weights on `design`'s columns."""

    design: Floats
    run_counts: Ints
    baseline_index: int
    supports: list[Support]
    params: Floats
    covariance: Floats
    covariance_with_baseline: Floats
    is_converged: bool
    correlation: float = np.nan

    def estimate_rates(self, contrasts: Floats, supply: Floats) -> Columns:
        """Arrays of groups by contrasts. Each rate is divided by its group's `supply`."""
        log_rates = self._predict_log_rates(contrasts, supply)
        return self._run_tests(contrasts, log_rates, self.covariance)

    def estimate_ratios(self, contrasts: Floats, supply: Floats) -> Columns:
        """The rates of `estimate_rates`, divided by the baseline group's rate."""
        log_rates = self._predict_log_rates(contrasts, supply)
        covariance = self.covariance + self.covariance[self.baseline_index]
        covariance -= 2 * self.covariance_with_baseline
        return self._run_tests(contrasts, log_rates - log_rates[self.baseline_index], covariance)

    def compute_dispersion(self, sample: Sample) -> tuple[float, float]:
        """Pearson's chi-squared and the deviance, per residual degree of freedom."""
        mask = np.array([support.cell_mask for support in self.supports]).T[sample.cell_indices]
        rates = np.exp(self.design @ self.params.T)[sample.cell_indices]
        y = sample.picks[mask]
        mean = (sample.picks.sum(axis=1)[:, None] * rates)[mask]
        df = len(y) - sum(support.basis.shape[1] for support in self.supports)
        if df < 1 or not self.is_converged:
            return np.nan, np.nan
        return ((y - mean) ** 2 / mean).sum() / df, 2 * (xlogy(y, y / mean) - y + mean).sum() / df

    def _predict_log_rates(self, contrasts: Floats, supply: Floats) -> Floats:
        residuals = [contrasts - contrasts @ basis @ basis.T for _, basis in self.supports]
        is_estimable = (np.abs(residuals).max(axis=2) < 1e-8) & self.is_converged
        log_rates: Floats = self.params @ contrasts.T - np.log(supply)[:, None]
        return np.where(is_estimable, log_rates, np.nan)

    def _run_tests(self, contrasts: Floats, estimate: Floats, covariance: Floats) -> Columns:
        variance = (contrasts @ covariance * contrasts).sum(axis=2)
        correction = inference.compute_correction(self.design, self.run_counts, contrasts)
        columns = inference.run_wald_tests(estimate, variance, correction)
        columns["note"][np.isnan(estimate)] = NO_PICKS if self.is_converged else NOT_CONVERGED
        return inference.to_ratio_scale(columns)


def fit_poisson(
    y: Floats, x: Floats, tolerance: float, exposure: Ints | None = None
) -> tuple[Floats, Floats, bool]:
    """A Poisson GLM's coefficients, fitted means and convergence flag."""
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    # statsmodels warns about saturated and unconverged fits; the caller reports convergence.
    with warnings.catch_warnings(action="ignore"):
        model = GLM(y, x, Poisson(), exposure=exposure, hasconst=False)
        result = model.fit(maxiter=MAX_ITERATIONS, tol=tolerance, tol_criterion="params")
    return result.params, result.mu, bool(result.converged)


def fit_pooled(sample: Sample, baseline_index: int) -> Fit:
    """Fit all runs as one cell, whose log rate is the contrast `design`."""
    zeros = np.zeros_like(sample.model)
    return fit_independent(Sample([""], [""], zeros, zeros, sample.picks), baseline_index)


def fit_independent(sample: Sample, baseline_index: int) -> Fit:
    """Covariates are constant within a cell, so cell totals give the run-level estimates, and
    each cell's products of residuals give the run-clustered sandwich covariance."""
    model_count = len(sample.models)
    instruction_count = len(sample.instructions)
    # One row per cell and one column per level, with no reference level.
    model_columns = np.repeat(np.eye(model_count), instruction_count, axis=0)
    design = np.hstack([model_columns, np.tile(np.eye(instruction_count), (model_count, 1))])
    cell_picks = sum_by_group(sample.cell_indices, sample.picks, len(design))
    exposure = cell_picks.sum(axis=1)
    supports = [_find_support(design, model_count, exposure, picks) for picks in cell_picks.T]
    params = np.zeros((len(supports), design.shape[1]))
    rates = np.zeros(cell_picks.shape)
    loadings = np.zeros((*params.shape, len(design)))
    all_converged = True
    for i, (cell_mask, basis) in enumerate(supports):
        if not cell_mask.any():
            continue
        x = design[cell_mask] @ basis
        beta, _, is_converged = fit_poisson(cell_picks[cell_mask, i], x, 1e-10, exposure[cell_mask])
        all_converged &= is_converged
        params[i] = basis @ beta
        rates[cell_mask, i] = np.exp(x @ beta)
        information = x.T * (rates[cell_mask, i] * exposure[cell_mask]) @ x
        loadings[i][:, cell_mask] = basis @ np.linalg.solve(information, x.T)
    residuals = sample.picks - sample.picks.sum(axis=1)[:, None] * rates[sample.cell_indices]
    squares = sum_by_group(sample.cell_indices, residuals**2, len(design))
    products = sum_by_group(
        sample.cell_indices, residuals * residuals[:, [baseline_index]], len(design)
    )
    cov = loadings * squares.T[:, None] @ loadings.mT
    cross_cov = loadings * products.T[:, None] @ loadings[baseline_index].T
    run_counts = np.bincount(sample.cell_indices, minlength=len(design))
    return Fit(design, run_counts, baseline_index, supports, params, cov, cross_cov, all_converged)


def _find_support(design: Floats, model_count: int, exposure: Ints, picks: Ints) -> Support:
    """A cell with no picks keeps a positive fitted rate only if picks could be moved into the cell
    without changing any model's or instruction's total, i.e. if its edge lies on a cycle."""
    cell_mask = exposure > 0
    if not picks[cell_mask].all():
        graph = np.zeros((design.shape[1],) * 2)
        graph[:model_count, model_count:] = cell_mask.reshape(model_count, -1)
        graph[model_count:, :model_count] = (picks > 0).reshape(model_count, -1).T
        component = connected_components(graph, connection="strong")[1]
        cell_mask &= (component[:model_count, None] == component[model_count:]).ravel()
    return Support(cell_mask, orth((design * cell_mask[:, None]).T, rcond=1e-10))


def fit_exchangeable(sample: Sample, baseline_index: int) -> Fit:
    """The working correlation couples the groups, so statsmodels fits run-level rows."""
    from statsmodels.genmod.api import GEE, cov_struct, families

    fit = fit_independent(sample, baseline_index)
    fit.is_converged = False
    run_index, group_index = np.nonzero(
        np.array([mask for mask, _ in fit.supports]).T[sample.cell_indices]
    )
    cell_rows = block_diag(*(fit.design @ basis for _, basis in fit.supports))
    x = cell_rows[group_index * len(fit.design) + sample.cell_indices[run_index]]
    y = sample.picks[run_index, group_index]
    joint_basis = block_diag(*(basis for _, basis in fit.supports))
    offset = np.log(sample.picks.sum(axis=1))[run_index]
    options = {"family": families.Poisson(), "cov_struct": cov_struct.Exchangeable()}
    try:
        with warnings.catch_warnings(action="ignore"):
            model = GEE(y, x, run_index, offset=offset, **options)
            result = model.fit(MAX_ITERATIONS, start_params=fit.params.ravel() @ joint_basis)
    except ValueError, ZeroDivisionError:
        return fit
    if result is None or not result.converged or not np.isfinite(result.cov_robust).all():
        return fit
    blocks = (joint_basis @ result.cov_robust @ joint_basis.T).reshape(fit.params.shape * 2)
    fit.params = (joint_basis @ result.params).reshape(fit.params.shape)
    fit.covariance = np.einsum("jpjq->jpq", blocks)
    fit.covariance_with_baseline = blocks[:, :, baseline_index]
    fit.correlation = float(model.cov_struct.dep_params)
    fit.is_converged = True
    return fit
