"""Diversity of stories, from their embeddings. The sampling unit is the story, not the pair."""

import numpy as np
from scipy.special import entr, stdtrit

from storyprobe_analysis.estimators import Bools, Floats
from storyprobe_analysis.estimators.clustered import Estimate

MIN_STORIES = 5
MAX_JACKKNIFE_GROUPS = 10


def estimate_pair_mean(values: Floats, mask: Bools) -> Estimate:
    """The mean of `values[mask]`, where row i and column i of the matrix are one cluster.

    The variance is the closed-form leave-one-story-out jackknife, minus the pair terms that the
    jackknife counts twice.
    """
    if not mask.any():
        return Estimate()
    mean = float(values[mask].mean())
    story_count = int((mask.any(axis=0) | mask.any(axis=1)).sum())
    if story_count < MIN_STORIES:
        return Estimate(mean)
    errors = np.where(mask, values - mean, 0) / mask.sum()
    pair_errors = errors + errors.T - 2 * np.diag(errors.diagonal())
    influence = pair_errors.sum(axis=1) + errors.diagonal()
    pair_variance = (pair_errors**2).sum() / 2
    variance = max(influence @ influence - pair_variance, pair_variance)
    variance = variance * story_count * (story_count - 1) / ((story_count - 2) * (story_count - 3))
    margin = float(np.sqrt(variance) * stdtrit(story_count - 1, 0.975))
    return Estimate(mean, mean - margin, mean + margin)


def estimate_vendi(vectors: Floats) -> Estimate:
    """The Vendi score (effective number of distinct unit vectors), with a jackknife interval.

    The score grows with the number of vectors.
    """
    entropy = _compute_entropy(vectors)
    if len(vectors) < MIN_STORIES:
        return Estimate(float(np.exp(entropy)))
    group_count = min(len(vectors), MAX_JACKKNIFE_GROUPS)
    group_index = np.arange(len(vectors)) % group_count
    replicates = [_compute_entropy(vectors[group_index != i]) for i in range(group_count)]
    margin = np.sqrt(np.var(replicates) * (group_count - 1)) * stdtrit(group_count - 1, 0.975)
    scores = np.exp(entropy + np.array([0, -margin, margin]))
    return Estimate(*scores.clip(1, len(vectors)).tolist())


def _compute_entropy(vectors: Floats) -> float:
    # Both Gram matrices have the same nonzero eigenvalues, so use the smaller matrix.
    matrix = vectors if len(vectors) < vectors.shape[1] else vectors.T
    return float(entr(np.linalg.eigvalsh(matrix @ matrix.T / len(vectors)).clip(0)).sum())
