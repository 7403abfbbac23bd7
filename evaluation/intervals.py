"""Intervals and p-values from a metric's bootstrap distribution."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

SIGNIFICANCE = 0.05
MIN_GROUPS = 20
STEEP_POWER = 1.5
"""Near a perfect score, the variance of an area or of clustered hits falls faster than a proportion's."""


def percentile_interval(draws: np.ndarray, level: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def effective_groups(sizes: np.ndarray) -> float:
    """Kish's number: groups of unequal sizes tell as much as fewer equal ones."""
    return max(2.0, float(sizes.sum() ** 2 / (sizes**2).sum()))


def wilson_interval(
    value: float, variance: float, groups: float, level: float, power: float = 1
) -> tuple[float, float]:
    """The scores s within Student's quantile of the value, if the variance follows (s (1 - s)) ** power.

    At a power of 1 that is Wilson's interval, with the sample size that the variance implies. Percentiles are too
    narrow for small cohorts, and collapse at a perfect score. There the size is the number of groups.
    """
    spread, quantile = value * (1 - value), stdtrit(groups - 1, (1 + level) / 2)
    if min(spread, variance) > 1e-12:
        factor = quantile**2 * variance * groups / (groups - 1) / spread**power
    else:
        factor, power = quantile**2 / groups, 1

    def excess(score: float) -> float:
        return (value - score) ** 2 - factor * (score * (1 - score)) ** power

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low, high = (end if abs(end - value) < 1e-9 else brentq(excess, end, inside) for end in (0.0, 1.0))
    return float(low), float(high)


def small_sample_factor(groups: float) -> float:
    """How much wider than the bootstrap's the spread of a difference is, as Student's is than the normal one."""
    return float(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, 0.975) / ndtri(0.975))


def paired_p_value(observed: float, differences: np.ndarray, groups: float | None) -> float:
    """How often the differences, centred on zero, are at least as extreme as the observed one.

    Without `groups`, this is the ECG paper's one-sided test. With them, the differences are widened as Student's
    distribution is against the normal one, and a long tail towards zero counts twice.
    """
    centred = differences - differences.mean()
    if groups is None:
        extreme = (centred >= observed - 1e-12).sum()
    else:
        centred *= small_sample_factor(groups)
        bar = abs(observed) - 1e-12
        extreme = max((np.abs(centred) >= bar).sum(), 2 * (-np.sign(observed) * centred >= bar).sum())
    return min(1.0, float((extreme + 1) / (len(differences) + 1)))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def holm_within(p_values: pd.Series, families: pd.Series) -> pd.Series:
    """Tests that could not be computed stay NaN, and don't count."""
    adjusted = p_values.dropna().astype(float).groupby(families).transform(lambda family: holm(family.to_numpy()))
    return adjusted.reindex(p_values.index)
