"""ROC, precision-recall, decision and calibration curves of one class against the rest, with pointwise bands."""

from dataclasses import dataclass

import numba
import numpy as np
import pandas as pd

from foldwise.evaluation.intervals import MIN_GROUPS
from foldwise.evaluation.resampling import resample_counts, resampled_units
from foldwise.evaluation.settings import EvidenceSettings

GRID = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(1, 20) / 20
MAX_CUTS = 500
MAX_BINS, ROWS_A_BIN = 10, 20
MAX_BAND_RESAMPLES = 1000


@dataclass(frozen=True)
class Curves:
    """Each has the columns x, value, low and high. The bands are NaN with too few groups."""

    roc: pd.DataFrame
    pr: pd.DataFrame
    net_benefit: pd.DataFrame
    calibration: pd.DataFrame


def curves_of(
    hits: np.ndarray, scores: np.ndarray, groups: np.ndarray, settings: EvidenceSettings, seed: int
) -> Curves:
    order, units = np.argsort(-scores, kind="stable"), resampled_units(groups, settings)
    falling = scores[order].astype(float)
    # A cut is a number of top rows that are called positive. It never parts equal scores.
    ends = np.r_[0, np.flatnonzero(np.diff(falling)) + 1, len(falling)]
    ranks = ends[np.unique(np.linspace(0, len(ends) - 1, MAX_CUTS).round().astype(int))]
    at_thresholds = np.searchsorted(-falling, -THRESHOLDS)
    bins = np.clip(len(falling) // ROWS_A_BIN, 2, MAX_BINS)
    edges = np.unique(ends[np.searchsorted(ends, np.linspace(0, len(falling), bins + 1))])
    cuts = np.unique(np.r_[ranks, at_thresholds, edges])
    resamples = resample_counts(units.max() + 1, min(settings.resamples, MAX_BAND_RESAMPLES), seed)
    false, true = np.concatenate([_called(counts, units[order], hits[order], cuts) for counts in resamples], axis=2)
    level = settings.level if units.max() + 1 >= MIN_GROUPS else None
    with np.errstate(all="ignore"):
        sensitivity, fallout, precision = true / true[-1], false / false[-1], true / (true + false)
        roc = [s[np.searchsorted(f, GRID, "right") - 1] for f, s in zip(fallout.T, sensitivity.T, strict=True)]
        reached = [np.searchsorted(s, np.maximum(GRID, 1e-9)).clip(max=len(s) - 1) for s in sensitivity.T]
        pr = [p[indices] for p, indices in zip(precision.T, reached, strict=True)]
        at, odds = np.searchsorted(cuts, at_thresholds), (THRESHOLDS / (1 - THRESHOLDS))[:, None]
        benefit = (true[at] - odds * false[at]) / (true[-1] + false[-1])
        found, missed = (np.diff(counts[np.searchsorted(cuts, edges)], axis=0) for counts in (true, false))
        predicted = np.add.reduceat(falling, edges[:-1]) / np.diff(edges)
        lines = (GRID, np.transpose(roc)), (GRID, np.transpose(pr)), (THRESHOLDS, benefit)
        return Curves(*(_banded(x, values, level) for x, values in (*lines, (predicted, found / (found + missed)))))


def _banded(x: np.ndarray, values: np.ndarray, level: float | None) -> pd.DataFrame:
    ends = pd.DataFrame(values[:, 1:]).quantile([(1 - level) / 2, (1 + level) / 2], axis=1).values if level else np.nan
    low, high = np.broadcast_to(ends, (2, len(x)))
    return pd.DataFrame({"x": x, "value": values[:, 0], "low": low, "high": high})


@numba.njit(cache=True)
def _called(counts: np.ndarray, groups: np.ndarray, hits: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """False and true positives (2 x cuts x resamples)."""
    called = np.zeros((2, len(cuts), counts.shape[1]))
    for index in range(1, len(cuts)):
        called[:, index] = called[:, index - 1]
        for row in range(cuts[index - 1], cuts[index]):
            called[int(hits[row]), index] += counts[groups[row]]
    return called
