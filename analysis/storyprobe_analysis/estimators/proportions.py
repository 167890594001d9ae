"""Intervals and tests for counts of independent binary outcomes."""

import numpy as np
import pandas as pd


def compute_wilson_interval(success_count: int, trial_count: int) -> tuple[float, float]:
    """The 95% score interval, which keeps its coverage near 0 and 1."""
    from statsmodels.stats.proportion import proportion_confint

    if not trial_count:
        return np.nan, np.nan
    low, high = proportion_confint(success_count, trial_count, method="wilson")
    return low if success_count else 0.0, high if success_count < trial_count else 1.0


def run_mcnemar_test(win_count: int, loss_count: int) -> float:
    """The exact two-sided p-value, from the counts of discordant pairs."""
    from statsmodels.stats.contingency_tables import mcnemar

    return float(mcnemar([[0, win_count], [loss_count, 0]], exact=True).pvalue)


def bootstrap_difference(win_count: int, loss_count: int, pair_count: int) -> tuple[float, float]:
    """The 95% percentile interval of a paired difference in accuracy, over all resamples.

    A resampled pair is a win, a loss or a tie, so convolution gives the exact distribution of the
    sum of `pair_count` draws. The result depends on no seed or resample count.
    """
    if not pair_count:
        return np.nan, np.nan
    fft_length = 1 << (2 * pair_count).bit_length()
    pmf = np.array([loss_count, pair_count - win_count - loss_count, win_count]) / pair_count
    cdf = np.fft.irfft(np.fft.rfft(pmf, fft_length) ** pair_count, fft_length).cumsum()
    low, high = (int(np.argmax(cdf >= q)) - pair_count for q in (0.025, 0.975))
    return low / pair_count, high / pair_count


def adjust_holm(p_values: pd.Series[float]) -> pd.Series[float]:
    from statsmodels.stats.multitest import multipletests

    holm_p_values = multipletests(p_values.to_numpy(), method="holm")[1] if len(p_values) else []
    return pd.Series(holm_p_values, p_values.index, dtype=float)
