"""Tests and intervals that need no resampling. Each gives NaN where it can't be computed."""

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

MIN_T_GROUPS = 3


def mean_interval(values: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    if len(values) < MIN_T_GROUPS:
        return np.nan, np.nan
    half = stdtrit(len(values) - 1, (1 + level) / 2) * np.sqrt(values.var(ddof=1) / len(values))
    return float(values.mean() - half), float(values.mean() + half)


def paired_t_test(first: np.ndarray, second: np.ndarray) -> float:
    differences = first - second
    if len(differences) < MIN_T_GROUPS:
        return np.nan
    return _two_sided(differences.mean(), differences.var(ddof=1) / len(differences), len(differences) - 1)


def welch_t_test(first: np.ndarray, second: np.ndarray) -> float:
    sizes = np.array([len(first), len(second)])
    if sizes.min() < MIN_T_GROUPS:
        return np.nan
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    freedom = variances.sum() ** 2 / ((variances**2 / (sizes - 1)).sum() or np.nan)
    return _two_sided(first.mean() - second.mean(), variances.sum(), freedom)


def delong_test(hits: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Whether two ROC-AUCs on the same independent samples differ."""
    if min(hits.sum(), (~hits).sum()) < MIN_T_GROUPS:
        return np.nan
    gains = [
        _placements(first[side], first[~side]) - _placements(second[side], second[~side]) for side in (hits, ~hits)
    ]
    return _two_sided(gains[0].mean(), sum(gain.var(ddof=1) / len(gain) for gain in gains), np.inf)


def _placements(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of the other class that each score beats, with ties as halves."""
    rising = np.sort(others)
    return (rising.searchsorted(scores, "left") + rising.searchsorted(scores, "right")) / (2 * len(others))


def _two_sided(difference: float, variance: float, freedom: float) -> float:
    # Without any spread, only equal values allow a verdict.
    if variance <= 1e-24 * difference**2:
        return 1.0 if difference == 0 else np.nan
    statistic = -abs(difference) / np.sqrt(variance)
    return float(2 * (ndtr(statistic) if np.isinf(freedom) else stdtr(freedom, statistic)))
