"""A resample is how often each group is drawn. One seed gives every model and curve the same resamples."""

from collections.abc import Iterator

import numba
import numpy as np
import pandas as pd

from foldwise.evaluation.settings import EvidenceSettings

_CELLS_AT_ONCE = 16_000_000
_RESAMPLES_AT_ONCE = 128


def resampled_units(groups: np.ndarray, settings: EvidenceSettings) -> np.ndarray:
    """Each row's unit, numbered from 0."""
    return np.arange(len(groups)) if settings.procedure == "paper" else pd.factorize(groups, sort=True)[0]


def resample_counts(groups: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Groups x resamples, a few resamples at a time, beginning with the sample itself."""
    yield np.ones((groups, 1))
    generator = np.random.default_rng(seed)
    at_once = max(1, min(_RESAMPLES_AT_ONCE, _CELLS_AT_ONCE // groups))
    for start in range(0, resamples, at_once):
        yield _count(generator.integers(groups, size=(min(at_once, resamples - start), groups), dtype=np.uint32))


@numba.njit(cache=True)
def _count(drawn: np.ndarray) -> np.ndarray:
    # Counted in bytes, a resample stays in the cache. No group is drawn 256 times: the odds are below 1e-500.
    small = np.zeros(drawn.shape, np.uint8)
    for resample in range(len(drawn)):
        for group in drawn[resample]:
            small[resample, group] += 1
    counts = np.empty(drawn.shape[::-1])
    for group in range(len(counts)):
        for resample in range(len(drawn)):
            counts[group, resample] = small[resample, group]
    return counts
