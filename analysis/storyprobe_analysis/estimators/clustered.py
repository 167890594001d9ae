"""Rates of positive checks, clustered by story.

The story is the sampling unit. `story_index` is zero-based and consistent across compared rates.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from storyprobe_analysis.estimators import Floats, Ints

# With fewer labelled stories, the power weight would overfit.
MIN_TUNING_STORIES = 5


class Estimate(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


class Rate(NamedTuple):
    estimate: Estimate
    # Each story's contribution to the estimate's error.
    influence: Floats
    # The PPI++ power weight on the judge's verdicts, for a corrected rate.
    power: float = np.nan


def estimate_rate(story_index: Ints, outcome: Floats, weight: Floats | None = None) -> Rate:
    """`outcome` is in [0, 1]. `weight` is the inverse of each check's sampling probability."""
    if not len(story_index):
        return Rate(Estimate(), np.zeros(0))
    weight = np.ones(len(story_index)) if weight is None else weight
    value, influence = _compute_mean(story_index, outcome, weight)
    effective_story_count = _compute_effective_n(np.bincount(story_index, weight))
    if effective_story_count <= 1:
        return Rate(Estimate(value), influence)
    df = effective_story_count - 1
    variance = float(influence @ influence) * effective_story_count / df
    return Rate(_compute_interval(value, variance, _compute_effective_n(weight), df), influence)


def estimate_ppi_rate(
    story_index: Ints, verdict: Floats, label: Floats, weight: Floats, share: Floats | None = None
) -> Rate:
    """PPI++: the mean `label`, corrected by the mean `verdict` of all minus labelled checks.

    `label` is NaN for unlabelled checks. Labelled checks must be a random sample, and `weight` is
    the inverse sampling probability. `share` is each check's weight in the estimand (default 1).
    """
    share = np.ones(len(story_index)) if share is None else share
    is_labelled = ~np.isnan(label)
    cluster_ids = story_index[is_labelled]
    weight = (weight * share)[is_labelled]
    label_only_rate = estimate_rate(cluster_ids, label[is_labelled], weight)._replace(power=0.0)
    if len(np.unique(cluster_ids)) < MIN_TUNING_STORIES or is_labelled.all():
        return label_only_rate
    judge_rate, judge_influence = _compute_mean(story_index, verdict, share)
    (label_rate, label_influence), (sample_rate, sample_influence) = (
        _compute_mean(cluster_ids, x[is_labelled], weight, len(judge_influence))
        for x in (label, verdict)
    )
    # PPI++ is defined on the unlabelled checks, which are only this fraction of all checks.
    unlabelled_share = 1 - is_labelled.mean()
    x = sample_influence - judge_influence
    slope = np.clip(label_influence @ x / max(float(x @ x), 1e-30), 0, 1 / unlabelled_share)
    effective_n = _compute_effective_n(np.bincount(cluster_ids, weight))
    if slope < 1e-9 or effective_n <= 3:
        return label_only_rate
    influence = label_influence - slope * x
    judge_variance = slope**2 * (judge_influence @ judge_influence)
    # Estimating `slope` uses a degree of freedom and adds variance. Full agreement with the labels
    # does not imply zero error, so `min_variance` allows one error in each direction.
    min_variance = 2 * (unlabelled_share / _compute_effective_n(weight)) ** 2
    label_variance = (influence @ influence - judge_variance) * effective_n / (effective_n - 3)
    variance = judge_variance + max(label_variance, min_variance)
    rate = float(np.clip(label_rate + slope * (judge_rate - sample_rate), 0, 1))
    max_sample_size = len(story_index) if 0 < rate < 1 else _compute_effective_n(weight)
    estimate = _compute_interval(rate, variance, max_sample_size, effective_n - 2)
    return Rate(estimate, influence, slope * unlabelled_share)


def subtract_rates(a: Rate, b: Rate) -> Estimate:
    """Newcombe's interval, from both rates' intervals and their correlation over shared stories."""
    overlap = slice(min(len(a.influence), len(b.influence)))
    scale = float(np.linalg.norm(a.influence) * np.linalg.norm(b.influence))
    correlation = a.influence[overlap] @ b.influence[overlap] / scale if scale > 1e-14 else 0
    # Shrunk, because a correlation from few stories could reduce the interval's width to 0.
    correlation *= max(0, 1 - 4 / max(1, int(np.count_nonzero(a.influence))))
    # The lower margin pairs the lower bound of `a` with the upper bound of `b`, and vice versa.
    x = np.abs(np.array(a.estimate[1:]) - a.estimate.value)
    y = np.abs(np.array(b.estimate[1:]) - b.estimate.value)[::-1]
    low_margin, high_margin = np.sqrt(x**2 + y**2 - 2 * correlation * x * y).tolist()
    difference = a.estimate.value - b.estimate.value
    return Estimate(difference, difference - low_margin, difference + high_margin)


def estimate_kappa(story_index: Ints, y_a: Floats, y_b: Floats, weight: Floats) -> Estimate:
    """Cohen's kappa of labels `y_a` and `y_b`, with the disagreement rate's interval rescaled."""
    rate_a, influence_a = _compute_mean(story_index, y_a, weight)
    rate_b, influence_b = _compute_mean(story_index, y_b, weight)
    observed_rate, observed_influence = _compute_mean(story_index, np.abs(y_a - y_b), weight)
    chance_rate = rate_a + rate_b - 2 * rate_a * rate_b
    if chance_rate < 1e-12:
        return Estimate()
    kappa = 1 - observed_rate / chance_rate
    effective_story_count = _compute_effective_n(np.bincount(story_index, weight))
    # If one rater is constant, kappa is 0 regardless of the other rater.
    if effective_story_count <= 1 or min(rate_a, 1 - rate_a, rate_b, 1 - rate_b) < 1e-12:
        return Estimate(kappa)
    chance_influence = (1 - 2 * rate_b) * influence_a + (1 - 2 * rate_a) * influence_b
    influence = observed_influence - observed_rate / chance_rate * chance_influence
    variance = float(influence @ influence) * effective_story_count / (effective_story_count - 1)
    # The marginal rates absorb some variance, so the check count does not bound the sample size.
    max_n = np.inf if observed_rate else _compute_effective_n(weight)
    _, low, high = _compute_interval(observed_rate, variance, max_n, effective_story_count - 1)
    return Estimate(kappa, max(-1, 1 - high / chance_rate), 1 - low / chance_rate)


def _compute_mean(story_index: Ints, x: Floats, w: Floats, length: int = 0) -> tuple[float, Floats]:
    """The mean of `x` weighted by `w`, and each story's influence, zero-padded to `length`."""
    mean = float(np.average(x, weights=w))
    return mean, np.bincount(story_index, w * (x - mean), length) / w.sum()


def _compute_effective_n(weights: Floats | Ints) -> float:
    return round(float(weights.sum() ** 2 / (weights**2).sum()), 9)


def _compute_interval(p: float, variance: float, max_sample_size: float, df: float) -> Estimate:
    """Wilson's interval at the effective sample size. The width is nonzero for every `p`."""
    pq = p * (1 - p)
    n = min(max_sample_size, pq / variance) if min(pq, variance) > 1e-14 else max_sample_size
    # Few or unequally weighted stories give a small df, but two stories still give df = 1.
    k = float(stdtrit(max(df, 1), 0.975)) ** 2 / n
    margin = np.sqrt(k * max(pq, 0) + k**2 / 4)
    low, high = (p + k / 2 + np.array([-margin, margin])) / (1 + k)
    return Estimate(p, float(np.clip(low, 0, p)), float(np.clip(high, p, 1)))
