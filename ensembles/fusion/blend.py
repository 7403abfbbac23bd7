"""Weighted averages with tuned weights: the trees that an evolved one must beat on unseen groups."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from foldwise.ensembles.fusion.fitness import Scorer
from foldwise.ensembles.fusion.operators import soft_logit
from foldwise.ensembles.fusion.tree import Tree, node

SHRINKAGES = (0.05, 0.3, 1.5, 8.0, np.inf)
"""Pulls towards equal weights, from hardly any to total."""
PAIRS = 16_000
SHARPNESS = 8
"""Of the sigmoid that stands in for ROC-AUC's step, per standard deviation of the score differences."""


class RankedPairs:
    """Pairs of a row of a class and a row of another, over which ROC-AUC is a mean."""

    def __init__(self, scorer: Scorer) -> None:
        generator, hits = np.random.default_rng(0), scorer.hits
        each = max(PAIRS, hits.shape[1]) // len(hits)
        self._classes = np.repeat(np.arange(len(hits)), each)
        self._above, self._below = (
            np.concatenate(
                [generator.permutation(np.resize(generator.permutation(np.flatnonzero(row)), each)) for row in side]
            )
            for side in (hits, ~hits)
        )
        self.evidence = min(hits.sum(axis=1).min(), (~hits).sum(axis=1).min()) * len(hits) ** 0.5
        """About how many independent pairs there are."""

    def gaps(self, fused: np.ndarray) -> np.ndarray:
        log_odds = soft_logit(fused, np).astype(float)
        return log_odds[self._classes, self._above] - log_odds[self._classes, self._below]

    def smooth_auc(self, fused: np.ndarray) -> float:
        gaps = self.gaps(fused)
        return float(_sigmoid(gaps * _scale(gaps)).mean())


def tuned_blends(scorer: Scorer, leaves: Sequence[int]) -> list[Tree]:
    """For each shrinkage, the log-odds average with the best smooth ROC-AUC."""
    pairs = RankedPairs(scorer)
    gaps = np.array([pairs.gaps(scorer.leaves[leaf]) for leaf in leaves])
    gaps *= _scale(gaps.mean(axis=0))
    equal = np.full(len(leaves), 1 / len(leaves))

    def loss(raw: np.ndarray, shrinkage: float) -> tuple[float, np.ndarray]:
        weights = raw / raw.sum()
        wrong, pull = _sigmoid(-weights @ gaps), shrinkage * len(leaves) * (weights - equal)
        gradient = pull - pairs.evidence * gaps @ (wrong * (1 - wrong)) / len(wrong)
        return pairs.evidence * wrong.mean() + pull @ (weights - equal) / 2, (gradient - gradient @ weights) / raw.sum()

    def tune(shrinkage: float) -> np.ndarray:
        bounds = [(1e-9, None)] * len(leaves)
        return minimize(loss, equal, (shrinkage,), "L-BFGS-B", jac=True, bounds=bounds, tol=1e-6).x

    return [node("odds", leaves, (tune(s) if s < np.inf else equal).tolist()) for s in SHRINKAGES]


def mix_blends(blends: Sequence[Tree], shares: Sequence[float]) -> Tree:
    """One blend whose weights are the weighted average of theirs."""
    parts = [
        (leaf, share * weight)
        for blend, share in zip(blends, shares, strict=True)
        for leaf, weight in (
            [(blend, 1)] if isinstance(blend, int) else zip(blend.children, blend.parameters, strict=True)
        )
    ]
    return node("odds", *zip(*parts, strict=True))


def _scale(gaps: np.ndarray) -> float:
    return SHARPNESS / max(float(gaps.std()), 1e-6)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)
