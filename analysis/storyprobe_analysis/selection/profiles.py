"""The reliability, pairwise distances and diversity of the models' pick profiles.

Each cell's runs are split into folds. Products are taken only between different folds or runs,
so sampling noise does not inflate a distance or a preference. A jackknife gives the intervals.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from storyprobe_analysis.estimators import Floats, Ints
from storyprobe_analysis.estimators.inference import MIN_DF, MIN_VARIANCE, NO_VARIATION
from storyprobe_analysis.estimators.sample import sum_by_group
from storyprobe_analysis.results import NamedTables, make_note
from storyprobe_analysis.selection.data import SelectionData

SPLIT_COUNT = 200
MIN_FOLDS = MIN_DF + 1
TOO_FEW_FOLDS_NOTE = f"not estimable from fewer than {MIN_FOLDS} runs under one instruction"
FLAT_PROFILE_NOTE = "not estimable, because the profile is flat or has under three points"

type Row = dict[str, float | str | None]


def compute_profile_tables(study: SelectionData) -> NamedTables:
    """Requires a non-empty `study.baseline` whose runs have equal pick counts."""
    picks_per_run = int(study.baseline.picks[0].sum())
    cells: dict[str, dict[str, Ints]] = {model: {} for model in study.baseline.models}
    rows = []
    for (model, instruction), folds in study.folds.items():
        diversity = estimate_diversity(folds, picks_per_run)
        rows.append(diversity | {"model": model, "instruction": instruction})
        if len(folds) >= MIN_FOLDS:
            cells[model][instruction] = folds
    yield "diversity", pd.DataFrame(rows)
    category_index = study.constraints["category_number"].to_numpy()
    group_indices = {"constraint": np.arange(len(category_index)), "category": category_index}
    for scope, group_index in group_indices.items():
        for model in cells:
            model_cells = list(cells[model].values())
            row: Row = {"split_half_r": None, "spearman_brown": None, "note": TOO_FEW_FOLDS_NOTE}
            if model_cells:
                lifts = compute_fold_lifts(model_cells, group_index)
                row = estimate_reliability(lifts, study.definition["seed"])
            row["n_runs"] = sum(int(folds.sum()) for folds in model_cells) // picks_per_run
            yield "reliability", pd.DataFrame([row]).assign(model=model, scope=scope)
        rows = []
        for a, b in combinations(cells, 2):
            row = {"distance": None, "ci_low": None, "ci_high": None, "note": TOO_FEW_FOLDS_NOTE}
            if instructions := [key for key in cells[a] if key in cells[b]]:
                folds_a, folds_b = ([cells[name][key] for key in instructions] for name in (a, b))
                fold_count = min(map(len, folds_a + folds_b))
                lifts_a = compute_fold_lifts(folds_a, group_index, fold_count)
                lifts_b = compute_fold_lifts(folds_b, group_index, fold_count)
                row = estimate_distance(lifts_a - lifts_b)
            rows.append(row | {"model_a": a, "model_b": b, "scope": scope})
        if rows:
            yield "model_distances", pd.DataFrame(rows)
    if len(cells) == 1:
        yield make_note("model_distances", "There is one model, so no distances.")


def compute_fold_lifts(cells: list[Ints], groups: Ints, fold_count: int | None = None) -> Floats:
    """Pick rate / uniform rate, averaged over `cells`, with shape (folds, groups)."""
    fold_count = fold_count or min(map(len, cells))
    group_sizes = np.bincount(groups)
    counts = [sum_by_group(np.arange(len(cell)) % fold_count, cell, fold_count) for cell in cells]
    shares = (counts / np.sum(counts, axis=2, keepdims=True)).mean(axis=0)
    group_shares = sum_by_group(groups, shares.T, len(group_sizes)).T
    return np.asarray(group_shares * len(groups) / group_sizes)


def estimate_reliability(lifts: Floats, seed: int) -> Row:
    """The mean correlation between the two halves of random splits."""
    split_masks = np.tile(np.arange(len(lifts)) % 2, (SPLIT_COUNT, 1))
    split_masks = np.random.default_rng(seed).permuted(split_masks, axis=1)
    deviations = lifts - lifts.mean(axis=1, keepdims=True)
    a = split_masks @ deviations
    b = (1 - split_masks) @ deviations
    scale = np.sqrt((a**2).sum(axis=1) * (b**2).sum(axis=1))
    has_variance = scale > 1e-9
    if lifts.shape[1] < 3 or not has_variance.any():
        return {"split_half_r": None, "spearman_brown": None, "note": FLAT_PROFILE_NOTE}
    r = min(1.0, ((a * b).sum(axis=1)[has_variance] / scale[has_variance]).mean())
    return {"split_half_r": r, "spearman_brown": 2 * r / (1 + r) if r > 0 else 0, "note": None}


def estimate_distance(differences: Floats) -> Row:
    """The root mean square difference between two profiles, from each fold's `differences`."""
    n, group_count = differences.shape
    products = differences @ differences.T / group_count
    np.fill_diagonal(products, 0)
    mean_square = products.sum() / (n * (n - 1))
    margin = _compute_margin((products.sum() - 2 * products.sum(axis=1)) / ((n - 1) * (n - 2)))
    distance, low, high = np.sqrt(np.maximum(mean_square + np.array([0, -margin, margin]), 0))
    note = NO_VARIATION if np.isnan(margin) else None
    return {"distance": distance, "ci_low": low, "ci_high": high, "note": note}


def estimate_diversity(folds: Ints, picks_per_run: int) -> Row:
    """The inverse collision probability of picks from different runs."""
    counts = folds.sum(axis=0)
    probability = margin = np.nan
    if len(folds) >= MIN_FOLDS:
        # The full sample, followed by the leave-one-fold-out samples.
        samples = np.vstack([counts, counts - folds])
        n = samples.sum(axis=1)
        probabilities = (samples * (samples - 1)).sum(axis=1) / (n * (n - picks_per_run))
        probability = probabilities[0]
        margin = _compute_margin(probabilities[1:])
    bounds = np.clip(probability + np.r_[0, margin, -margin], 1 / len(counts), 1 / picks_per_run)
    note = TOO_FEW_FOLDS_NOTE if len(folds) < MIN_FOLDS else NO_VARIATION
    return dict(zip(("effective_constraints", "ci_low", "ci_high"), 1 / bounds, strict=True)) | {
        "n_runs": int(counts.sum()) // picks_per_run,
        "n_distinct": int(np.count_nonzero(counts)),
        "n_offered": len(counts),
        "note": note if np.isnan(margin) else None,
    }


def _compute_margin(replicates: Floats) -> float:
    """The half-width of a 95% jackknife interval, from the leave-one-fold-out `replicates`."""
    df = len(replicates) - 1
    if np.ptp(replicates) < MIN_VARIANCE:
        return np.nan
    return float(stdtrit(df, 0.975) * np.sqrt(df * replicates.var()))
