"""Planned contrasts between task conditions, in each category's share of a unit's picks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from storyprobe_analysis.estimators import Columns, Floats, Ints, inference
from storyprobe_analysis.estimators.inference import Correction, compute_q_values
from storyprobe_analysis.estimators.sample import sum_by_group
from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.selection.data import FACTORS, SelectionData

PLANNED_CONTRASTS = [("1-2", "1-1"), ("2-2", "2-1"), ("3", "1-2"), ("3", "2-2")]
CONFOUNDED = "not estimable, because a model or instruction lacks runs in one of the conditions"


@dataclass
class Regression:
    """Regresses shares on condition, model and instruction, for all categories at once.

    Each unit covers the full library, so the constraint count covariate is constant and omitted.
    `cell_design` has one row of (is first condition, model, instruction) per `cell_index` value.
    """

    cell_design: Ints
    cell_index: Ints
    shares: Floats
    weights: Floats

    def estimate_shift(self) -> Columns | None:
        """The first condition's share minus the second's, or None if the design is confounded."""
        fit = self._fit_shares(self.cell_design[:, :1].astype(float))
        if fit is None:
            return None
        estimate, covariance, correction = fit
        return inference.run_wald_tests(estimate[:, 0], covariance[:, 0, 0], correction)

    def run_heterogeneity_test(self, factor: str) -> Columns:
        """A Wald test that the shift is equal at every level of `factor`."""
        is_first_condition = self.cell_design[:, :1]
        terms = is_first_condition * self._encode_dummies(factor)
        term_count = terms.shape[1]
        statistic, p_value = np.full((2, self.shares.shape[1]), np.nan)
        notes = np.full(len(statistic), CONFOUNDED, object)
        if fit := self._fit_shares(terms, is_first_condition):
            estimate, covariance, correction = fit
            df = correction.df.min()
            has_variance = np.linalg.eigvalsh(covariance)[:, 0] >= inference.MIN_VARIANCE
            notes[:] = inference.TOO_FEW_RUNS
            if df - term_count + 1 >= inference.MIN_DF:
                notes = np.where(has_variance, np.array(None), inference.NO_VARIATION)
                x = np.linalg.solve(covariance[has_variance], estimate[has_variance, :, None])
                statistic[has_variance] = (estimate[has_variance] * x[..., 0]).sum(axis=1)
                p_value = _compute_p_value(statistic / correction.inflation.max(), term_count, df)
        term_counts = np.full(len(statistic), term_count)
        return {"statistic": statistic, "n_terms": term_counts, "p_value": p_value, "note": notes}

    def _encode_dummies(self, factor: str) -> Floats:
        level_index = self.cell_design[:, 1 + FACTORS.index(factor)]
        return np.equal.outer(level_index, np.unique(level_index)[1:]).astype(float)

    def _fit_shares(
        self, terms: Floats, *controls: Ints
    ) -> tuple[Floats, Floats, Correction] | None:
        """Cell means give the unit-level estimates. Matches statsmodels' `cluster` covariance."""
        from statsmodels.regression.linear_model import WLS

        cell_count, term_count = terms.shape
        dummies = map(self._encode_dummies, FACTORS)
        x = np.hstack([terms, *controls, np.ones((cell_count, 1)), *dummies])
        if np.linalg.matrix_rank(x) < x.shape[1]:
            return None
        weights = self.weights[:, None]
        cell_weights = sum_by_group(self.cell_index, weights, cell_count)
        means = sum_by_group(self.cell_index, weights * self.shares, cell_count) / cell_weights
        result = WLS(means, x, weights=cell_weights[:, 0], hasconst=True).fit()
        params = result.params.reshape(x.shape[1], -1)
        scores = weights * (self.shares - (x @ params)[self.cell_index])
        loadings = result.normalized_cov_params[:term_count] @ x.T
        squared_scores = sum_by_group(self.cell_index, scores**2, cell_count).T[:, None]
        scale = len(self.cell_index) / max(len(self.cell_index) - x.shape[1], 1)
        covariance = loadings * squared_scores @ loadings.T * scale
        contrasts = np.eye(term_count, x.shape[1])
        df, inflation = inference.compute_correction(x, np.bincount(self.cell_index), contrasts)
        return params[:term_count].T, covariance, Correction(df, np.maximum(inflation / scale, 1))


def _compute_p_value(statistic: Floats, term_count: int, df: float) -> Floats:
    """From the chi-squared distribution, or from Hotelling's T-squared if `df` is finite."""
    if np.isinf(df):
        return np.asarray(chdtrc(term_count, statistic))
    residual_df = df - term_count + 1
    return np.asarray(fdtrc(term_count, residual_df, statistic * residual_df / (df * term_count)))


def build_regressions(units: Ints, picks: Ints) -> dict[str, Regression]:
    """`units` has a row of (is first condition, model, instruction) for each row of `picks`."""
    cell_code = np.ravel_multi_index(tuple(units.T), tuple(units.max(axis=0) + 1))
    _, row_index, cell_index = np.unique(cell_code, return_index=True, return_inverse=True)
    pick_counts = picks.sum(axis=1).astype(float)
    shares = 100 * picks / pick_counts[:, None]
    weights = {"wls": pick_counts, "ols": np.ones(len(pick_counts))}
    return {key: Regression(units[row_index], cell_index, shares, weights[key]) for key in weights}


def compute_condition_tables(study: SelectionData) -> NamedTables:
    runs = study.runs[study.runs["contrast_cause"] == "used"]
    units = runs.drop_duplicates("unit_number")
    picks = sum_by_group(pd.factorize(runs["unit_number"])[0], study.picks[runs.index], len(units))
    level_indices = np.array([pd.factorize(units[factor])[0] for factor in FACTORS]).T
    for conditions in PLANNED_CONTRASTS:
        label = " vs ".join(conditions)
        mask = units["condition"].isin(conditions).to_numpy()
        if units["condition"][mask].nunique() < 2:
            yield make_note("condition_contrasts", f"{label} needs valid stage 1 runs of both.")
            continue
        design = np.column_stack([units["condition"] == conditions[0], level_indices])[mask]
        for weighting, regression in build_regressions(design, picks[mask]).items():
            shift = regression.estimate_shift()
            if shift is None:
                yield make_note("condition_contrasts", f"{label} is {CONFOUNDED}.")
                break
            keys = study.categories.assign(contrast=label, weighting=weighting, n_units=len(design))
            q_values = compute_q_values(shift["p_value"])
            rows = keys.assign(**shift, shift_pp=shift["estimate"], q_value=q_values)
            rows["is_reported"] = q_values < study.settings["contrast_q"]
            yield "condition_contrasts", rows
            for factor in FACTORS:
                if units[factor][mask].nunique() > 1:
                    tests = regression.run_heterogeneity_test(factor)
                    tests["q_value"] = compute_q_values(tests["p_value"])
                    yield "condition_heterogeneity", keys.assign(**tests, factor=factor)
