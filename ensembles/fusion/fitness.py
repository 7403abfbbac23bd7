"""Score trees on one set of rows, remembering every tree and subtree. Higher is better."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from foldwise.ensembles.fusion.tree import Tree, by_class, evaluate
from foldwise.evaluation import FLOOR, scored_classes, sorted_pr_auc, sorted_roc_auc, sorted_youden

CACHED_BYTES = 64_000_000


def _ranked(area: Callable[[np.ndarray, np.ndarray], float], fused: np.ndarray, spans: list[slice]) -> float:
    if len(fused) == 1:
        return area(np.sort(fused[0, spans[1]]), np.sort(fused[0, spans[0]]))
    areas = (
        area(np.sort(scores[span]), np.sort(np.concatenate([scores[: span.start], scores[span.stop :]])))
        for scores, span in zip(fused, spans, strict=True)
    )
    return sum(areas) / len(fused)


def _log_likelihood(fused: np.ndarray, spans: list[slice]) -> float:
    by_label = [1 - fused[0], fused[0]] if len(fused) == 1 else fused
    given = np.concatenate([scores[span] for scores, span in zip(by_label, spans, strict=True)])
    return float(np.log(np.maximum(given, FLOOR)).mean())


def _balanced_accuracy(fused: np.ndarray, spans: list[slice]) -> float:
    """At the cutoffs that `choose_cutoffs` would give."""
    if len(fused) == 1:
        return (1 + _ranked(sorted_youden, fused, spans)) / 2
    called = (fused / np.maximum(fused.mean(axis=1, keepdims=True), FLOOR)).argmax(axis=0)
    return float(sum((called[span] == index).mean() for index, span in enumerate(spans)) / len(spans))


FITNESSES: dict[str, Callable[[np.ndarray, list[slice]], float]] = {
    "roc_auc": partial(_ranked, sorted_roc_auc),
    "pr_auc": partial(_ranked, sorted_pr_auc),
    "log_loss": _log_likelihood,
    "balanced_accuracy": _balanced_accuracy,
}


def as_metric(fitness: str, value: float) -> float:
    return -value if fitness == "log_loss" else value


class Scorer:
    """Takes rows x leaves x classes. It sorts the rows by label, so that each class is one slice."""

    def __init__(self, probabilities: np.ndarray, labels: np.ndarray, fitness: str) -> None:
        order = np.argsort(labels, kind="stable")
        classes = probabilities.shape[2]
        self.labels = labels[order]
        self.leaves = [
            np.ascontiguousarray(by_class(probabilities[order, leaf]), np.float32)
            for leaf in range(probabilities.shape[1])
        ]
        self.spans = [slice(*ends) for ends in pairwise(np.searchsorted(self.labels, range(classes + 1)).tolist())]
        self.hits = self.labels == np.array(scored_classes(classes))[:, None]
        self.scores: dict[Tree, float] = {}
        self._fitness = FITNESSES[fitness]
        self._subtrees: dict[Tree, np.ndarray] = {}

    def fused(self, tree: Tree) -> np.ndarray:
        if len(self._subtrees) * self.leaves[0].nbytes > CACHED_BYTES:
            self._subtrees.clear()
        return evaluate(tree, self.leaves, np, self._subtrees)

    def judge(self, fused: np.ndarray) -> float:
        return self._fitness(fused, self.spans)

    def __call__(self, tree: Tree) -> float:
        if (known := self.scores.get(tree)) is None:
            known = self.scores[tree] = self.judge(self.fused(tree))
        return known
