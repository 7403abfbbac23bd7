"""From probabilities to a class. One cutoff for each class covers both thresholds and class imbalance."""

from collections.abc import Sequence

import numpy as np

from foldwise.evaluation.settings import Threshold

YOUDEN = Threshold()


def scored_classes(classes: int) -> range:
    """The classes that one-against-rest metrics average over: of two, the positive one alone."""
    return range(1, 2) if classes == 2 else range(classes)


def choose_cutoffs(labels: np.ndarray, probabilities: np.ndarray, rule: Threshold = YOUDEN) -> tuple[float, ...]:
    """Of two classes, by the rule. Of more, each class's mean probability, which serves balanced accuracy."""
    if probabilities.shape[1] > 2:
        return tuple(np.maximum(probabilities.mean(axis=0), 1e-6).tolist())
    scores, rank = np.unique(probabilities[:, 1].astype(float), return_inverse=True)
    if rule.fixed or len(scores) == 1:
        return 1 - (rule.fixed or 0.5), rule.fixed or 0.5
    # Halfway between two scores, so that rounding in another process can't flip either.
    thresholds = (np.r_[0, scores] + np.r_[scores, 1]) / 2
    specificity, missed = (
        np.r_[0, np.bincount(rank[labels == c], minlength=len(scores)).cumsum() / (labels == c).sum()] for c in (0, 1)
    )
    if rule.sensitivity:
        best = np.flatnonzero(1 - missed >= rule.sensitivity - 1e-12)[-1]
    elif rule.specificity:
        best = np.flatnonzero(specificity >= rule.specificity - 1e-12)[0]
    else:
        best = 1 + (specificity - missed)[1:-1].argmax()
    threshold = float(np.clip(thresholds[best], 1e-12, 1 - 1e-12))
    return 1 - threshold, threshold


def summed(probabilities: np.ndarray, classes: Sequence[str], positive: Sequence[str]) -> np.ndarray:
    """Several classes as two: the others, and the positive ones."""
    is_positive = np.isin(classes, positive)
    return np.column_stack([probabilities[:, mask].sum(axis=1) for mask in (~is_positive, is_positive)])


def decide(probabilities: np.ndarray, cutoffs: Sequence[float] | np.ndarray) -> np.ndarray:
    """The class that exceeds its cutoff by the largest factor."""
    return (probabilities / np.asarray(cutoffs)).argmax(axis=-1)


def members_agree(members: np.ndarray, decided: np.ndarray, cutoffs: Sequence[float]) -> np.ndarray:
    """Whether the members' (samples x members x classes) interquartile range is on the decided side."""
    ratios = members / np.asarray(cutoffs)
    is_decided = (np.arange(len(cutoffs)) == decided[:, None])[:, None]
    margins = (ratios * is_decided).sum(axis=-1) - np.where(is_decided, -np.inf, ratios).max(axis=-1)
    return np.quantile(margins, 0.25, axis=1) > 0
