"""Distinct trees scored a second by whole searches, beside giraffe-genetic. Both score ROC-AUC.

python -m benchmarks.fusion_speed
"""

import numpy as np
from scipy.special import softmax

from benchmarks.common import report_ratio, timed
from benchmarks.fusion_peers import giraffe_search
from foldwise import FusionTreeClassifier
from foldwise.ensembles import FusionSettings
from foldwise.ensembles.fusion.evolution import Budget, evolve
from foldwise.ensembles.fusion.fitness import Scorer

MODELS = 24


def predictions(rows, classes=2):
    generator = np.random.default_rng(rows)
    y = generator.integers(classes, size=rows)
    noise = generator.normal(size=(rows, 1, classes)) + generator.normal(size=(rows, MODELS, classes))
    return softmax(1.5 * np.eye(classes)[y][:, None] + noise, axis=2).astype(np.float32), y


def foldwise_rate(P, y, seed):
    scorer = Scorer(P, y, "roc_auc")
    seconds, _ = timed(evolve, scorer, [], Budget([1] * MODELS), FusionSettings(), seed)
    return len(scorer.scores) / seconds


def giraffe_rate(P, y, seed):
    seen = set()

    # A tree's own text leaves out its weights, and would make distinct trees look alike.
    def describe(node):
        weights = tuple(getattr(node, "_weights", ()))
        return type(node).__name__, getattr(node, "id", None), weights, tuple(map(describe, node.children))

    with giraffe_search(P, y, seed, lambda tree: seen.add(describe(tree.root))) as search:
        seconds, _ = timed(search.train, 15)
    return len(seen) / seconds


if __name__ == "__main__":
    FusionTreeClassifier(generations=1).fit(*predictions(100))
    for rows in (200, 20_000):
        ours, theirs = (
            np.median([rate(*predictions(rows), s) for s in range(3)]) for rate in (foldwise_rate, giraffe_rate)
        )
        detail = f"{ours:.0f} against {theirs:.0f} trees a second"
        report_ratio(f"fusion search on {rows} rows", "giraffe-genetic", ours / theirs, 10, detail)
    for rows, classes in ((1000, 2), (1000, 7), (20_000, 2)):
        seconds, _ = timed(FusionTreeClassifier(random_state=0).fit, *predictions(rows, classes))
        print(f"default fit of {rows} rows x {MODELS} models x {classes} classes: {seconds:.1f} s")
