"""Intervals and p-values from a metric's bootstrap distribution."""

import numpy as np
from scipy.special import stdtrit


def percentile_interval(draws: np.ndarray, level: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def wilson_interval(value: float, draws: np.ndarray, groups: int, level: float) -> tuple[float, float]:
    """Wilson's interval for a score between 0 and 1, with the sample size that the bootstrap implies.

    Percentiles are too narrow for small cohorts, and collapse at a perfect score. There the size is
    the number of groups that the score rests on.
    """
    spread = value * (1 - value)
    variance = draws.var() * groups / (groups - 1)
    size = spread / variance if min(spread, variance) > 1e-12 else groups
    slack = stdtrit(groups - 1, (1 + level) / 2) ** 2 / size
    centre, half = value + slack / 2, np.sqrt(slack * spread + slack**2 / 4)
    return max(0.0, float((centre - half) / (1 + slack))), min(1.0, float((centre + half) / (1 + slack)))


def paired_p_value(observed: float, differences: np.ndarray, one_sided: bool) -> float:
    """How often the differences, centred on zero, are at least as extreme as the observed one."""
    centred = differences - differences.mean()
    extreme = centred >= observed - 1e-12 if one_sided else np.abs(centred) >= abs(observed) - 1e-12
    return float((extreme.sum() + 1) / (len(differences) + 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
