"""The inner loops of ROC-AUC and PR-AUC. Ties count as they do in scikit-learn."""

import numba
import numpy as np


@numba.njit(cache=True, error_model="numpy")
def weighted_areas(counts: np.ndarray, groups: np.ndarray, hits: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """ROC-AUC and PR-AUC (2 x resamples) for `counts` (groups x resamples) of each group.

    Rows come sorted by falling score, and `ends` marks the last row of each tie. Resamples are the
    innermost axis so that the loops vectorise.
    """
    resamples = counts.shape[1]
    true, false = np.zeros(resamples), np.zeros(resamples)
    tied_true, tied_false = np.zeros(resamples), np.zeros(resamples)
    roc, pr = np.zeros(resamples), np.zeros(resamples)
    for row in range(len(groups)):
        weights = counts[groups[row]]
        tied = tied_true if hits[row] else tied_false
        for draw in range(resamples):
            tied[draw] += weights[draw]
        if ends[row]:
            for draw in range(resamples):
                roc[draw] += tied_false[draw] * (true[draw] + 0.5 * tied_true[draw])
                true[draw] += tied_true[draw]
                false[draw] += tied_false[draw]
                pr[draw] += tied_true[draw] * true[draw] / max(true[draw] + false[draw], 1.0)
                tied_true[draw] = tied_false[draw] = 0.0
    return np.stack((roc / (true * false), pr / true))


@numba.njit(cache=True)
def sorted_roc_auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """ROC-AUC of two rising arrays of scores. A search calls this for every tree."""
    below = not_above = twice_won = 0
    for score in positives:
        while below < len(negatives) and negatives[below] < score:
            below += 1
        not_above = max(not_above, below)
        while not_above < len(negatives) and negatives[not_above] == score:
            not_above += 1
        twice_won += below + not_above
    return twice_won / (2 * len(positives) * len(negatives))


@numba.njit(cache=True)
def sorted_pr_auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Average precision of two rising arrays of scores."""
    below = tie_start = 0
    total = 0.0
    for index, score in enumerate(positives):
        while below < len(negatives) and negatives[below] < score:
            below += 1
        if score != positives[tie_start]:
            tie_start = index
        true = len(positives) - tie_start
        total += true / (true + len(negatives) - below)
    return total / len(positives)


@numba.njit(cache=True)
def sorted_youden(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The largest sensitivity + specificity - 1 of two rising arrays of scores."""
    below = 0
    best = 0.0
    for missed, score in enumerate(positives):
        while below < len(negatives) and negatives[below] < score:
            below += 1
        best = max(best, below / len(negatives) - missed / len(positives))
    return best
