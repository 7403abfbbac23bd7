"""From probabilities to a class. One cutoff for each class covers both thresholds and class imbalance."""

from collections.abc import Sequence

import numpy as np


def scored_classes(classes: int) -> range:
    """The classes that one-against-rest metrics average over: of two, the positive one alone."""
    return range(1, 2) if classes == 2 else range(classes)


def choose_cutoffs(labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, ...]:
    """Cutoffs for the best balanced accuracy: Youden's threshold, or each class's mean probability."""
    if probabilities.shape[1] > 2:
        return tuple(np.maximum(probabilities.mean(axis=0), 1e-6).tolist())
    scores, rank = np.unique(probabilities[:, 1].astype(float), return_inverse=True)
    if len(scores) == 1:
        return 0.5, 0.5
    below = [np.bincount(rank[labels == c], minlength=len(scores)).cumsum() / (labels == c).sum() for c in (0, 1)]
    best = int((below[0] - below[1])[:-1].argmax())
    # Halfway between two scores, so that rounding in another process can't flip either.
    threshold = float(scores[best] + scores[best + 1]) / 2
    return 1 - threshold, threshold


def decide(probabilities: np.ndarray, cutoffs: Sequence[float]) -> np.ndarray:
    """The class that exceeds its cutoff by the largest factor."""
    return (probabilities / np.asarray(cutoffs)).argmax(axis=-1)


def members_agree(members: np.ndarray, decided: np.ndarray, cutoffs: Sequence[float]) -> np.ndarray:
    """Whether the members' (samples x members x classes) interquartile range is on the decided side."""
    ratios = members / np.asarray(cutoffs)
    is_decided = (np.arange(len(cutoffs)) == decided[:, None])[:, None]
    margins = (ratios * is_decided).sum(axis=-1) - np.where(is_decided, -np.inf, ratios).max(axis=-1)
    return np.quantile(margins, 0.25, axis=1) > 0
