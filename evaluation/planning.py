"""How wide the intervals will be, before anything is trained."""

import numpy as np

from foldwise.evaluation.intervals import MIN_GROUPS, STEEP_POWER, wilson_interval

SUPPOSED_AUC = SUPPOSED_SENSITIVITY = 0.85


def expected_intervals(positives: int, negatives: int) -> dict[str, tuple[float, float]] | None:
    """For so many tested groups of each class, each counted as one sample. None if they are too few."""
    if positives + negatives < MIN_GROUPS or min(positives, negatives) < 3:
        return None
    # Hanley and McNeil's variance, with Newcombe's symmetric sample sizes.
    auc, mean_size = SUPPOSED_AUC, (positives + negatives) / 2
    spread = auc * (1 - auc) * (1 + (mean_size - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc)))
    variance = spread / np.prod([positives, negatives], dtype=float)
    return {
        "roc_auc": wilson_interval(auc, variance, min(positives, negatives), 0.95, STEEP_POWER),
        "sensitivity": wilson_interval(SUPPOSED_SENSITIVITY, 0, positives, 0.95),
    }
