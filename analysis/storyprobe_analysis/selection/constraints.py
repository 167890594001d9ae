"""Tests of whether a constraint is picked more or less often than the rest of its category.

Under the null, a run with k picks from a category of n constraints includes any one of them with
probability k / n, so a constraint's total is a sum of binomials.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlog1py, xlogy

from storyprobe_analysis.estimators import Columns, Floats, Ints
from storyprobe_analysis.estimators.inference import compute_q_values
from storyprobe_analysis.estimators.sample import Sample
from storyprobe_analysis.selection.data import SelectionData

# The convolution truncates tails far below MIN_P_VALUE, which bounds its cost for large samples.
MIN_P_VALUE = 1e-100

# Takes `pick_histogram` (run counts indexed by pick count) and `constraint_count`. Returns the
# possible totals, their weights, and the observed total's weight (the Monte Carlo +1 correction).
type NullDistribution = Callable[[Ints, int], tuple[Ints, Floats, int]]


def compute_exact_null(pick_histogram: Ints, constraint_count: int) -> tuple[Ints, Floats, int]:
    min_total = 0
    pmf = np.ones(1)
    for k in np.flatnonzero(pick_histogram[1:]) + 1:
        x = np.arange(pick_histogram[k] + 1)
        log_factorial = gammaln(x + 1)
        log_choose = log_factorial[-1] - log_factorial - log_factorial[::-1]
        p = k / constraint_count
        log_pmf = log_choose + xlogy(x, p) + xlog1py(x[::-1], -p)
        binomial_offset, binomial = _trim_tails(np.exp(log_pmf))
        offset, pmf = _trim_tails(np.convolve(pmf, binomial))
        min_total += binomial_offset + offset
    return min_total + np.arange(len(pmf)), pmf, 0


def _trim_tails(pmf: Floats) -> tuple[int, Floats]:
    support = np.flatnonzero(pmf > MIN_P_VALUE * 1e-15)
    return int(support[0]), pmf[support[0] : support[-1] + 1]


def simulate_null(
    pick_histogram: Ints, constraint_count: int, *, draw_count: int, rng: np.random.Generator
) -> tuple[Ints, Floats, int]:
    k = np.flatnonzero(pick_histogram)
    draws = rng.binomial(pick_histogram[k], k / constraint_count, (draw_count, len(k)))
    totals, counts = np.unique(draws.sum(axis=1), return_counts=True)
    return totals, counts.astype(float), 1


def compute_p_values(counts: Ints, pick_histogram: Ints, compute_null: NullDistribution) -> Floats:
    """Rows of two-sided, upper and lower p-values, for one category's constraints in one cell."""
    constraint_count = len(counts)
    counts = counts[:, None]
    totals, weights, correction = compute_null(pick_histogram, constraint_count)
    # Scaled to integers, so that rounding cannot break a tie.
    observed_deviations = np.abs(counts * constraint_count - counts.sum())
    is_extreme = np.abs(totals * constraint_count - counts.sum()) >= observed_deviations
    tails = (np.array([is_extreme, totals >= counts, totals <= counts]) * weights).sum(axis=2)
    return np.asarray(np.clip((tails + correction) / (weights.sum() + correction), MIN_P_VALUE, 1))


def run_cell_tests(
    sample: Sample, observed_counts: Ints, category_index: Ints, compute_null: NullDistribution
) -> Columns:
    """`observed_counts` and each returned column have shape (non-empty cells, constraints)."""
    p = np.ones((3, *observed_counts.shape))
    q = np.ones(observed_counts.shape)
    is_testable = np.zeros(observed_counts.shape, bool)
    column_groups = [np.flatnonzero(category_index == i) for i in range(sample.picks.shape[1])]
    cell_indices = np.unique(sample.cell_indices)
    for row_index, cell_index in enumerate(cell_indices):
        cell_picks = sample.picks[sample.cell_indices == cell_index]
        for columns, picks in zip(column_groups, cell_picks.T, strict=True):
            pick_histogram = np.bincount(picks)
            # A run that picks none or all of a category's constraints is uninformative.
            if pick_histogram[1 : len(columns)].any():
                is_testable[row_index, columns] = True
                counts = observed_counts[row_index, columns]
                p[:, row_index, columns] = compute_p_values(counts, pick_histogram, compute_null)
                q[row_index, columns] = compute_q_values(p[0, row_index, columns])
    is_human = np.isin(sample.models, sample.humans)[cell_indices // len(sample.instructions)]
    q_study = compute_q_values(p[0], is_human[:, None])
    p_values = dict(zip(("p_two_sided", "p_over", "p_under"), p, strict=True))
    return p_values | {"q_value": q, "q_study": q_study, "is_testable": is_testable}


def run_constraint_tests(study: SelectionData) -> pd.DataFrame:
    settings = study.settings
    compute_null: NullDistribution = compute_exact_null
    if settings["constraint_test"] == "monte_carlo":
        rng = np.random.default_rng(study.definition["seed"])
        compute_null = partial(simulate_null, draw_count=settings["permutations"], rng=rng)
    category_index = study.constraints["category_number"].to_numpy()
    counts = study.constraint_counts["observed"].to_numpy().reshape(-1, len(category_index))
    tests = run_cell_tests(study.baseline, counts, category_index, compute_null)
    q_values = tests["q_value" if settings["q_rule"] == "paper" else "q_study"]
    tests["is_significant"] = q_values <= settings["constraint_q"]
    columns = {name: values.ravel() for name, values in tests.items()}
    return study.constraint_counts.assign(**columns, method=settings["constraint_test"])
