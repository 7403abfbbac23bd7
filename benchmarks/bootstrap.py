"""Intervals of ROC-AUC and PR-AUC from 1,000 resamples, beside scipy.stats.bootstrap over scikit-learn's metrics.

python -m benchmarks.bootstrap
"""

import resource
import sys

import numpy as np
from scipy import special, stats
from sklearn.metrics import average_precision_score, roc_auc_score

import foldwise
from benchmarks.common import report, report_ratio, timed
from foldwise.evaluation import EvidenceSettings
from foldwise.evaluation.bootstrap import score_models


def predictions(rows):
    generator = np.random.default_rng(rows)
    y = (generator.random(rows) < 0.3).astype(int)
    return y, special.expit(1.5 * y - 1 + generator.normal(size=rows))


def ours(y, p):
    model = {"model": (np.column_stack([1 - p, p]), (p > 0.5).astype(int))}
    return score_models(y, model, np.arange(len(y)), "model", EvidenceSettings(), 0, ("roc_auc", "pr_auc"))


def theirs(y, p):
    def areas(y, p):
        return roc_auc_score(y, p), average_precision_score(y, p)

    return stats.bootstrap((y, p), areas, n_resamples=1000, paired=True, vectorized=False, method="percentile", rng=0)


def main():
    ours(*predictions(100))
    for rows, target in ((300, 100), (3000, 100), (30_000, 50)):
        y, p = predictions(rows)
        fast, (slow, peer) = np.median([timed(ours, y, p)[0] for _ in range(9)]), timed(theirs, y, p)
        gap = np.abs(ours(y, p)[["low", "high"]].to_numpy().T - peer.confidence_interval).max()
        detail = f"{1000 * fast:.1f} ms against {slow:.1f} s, ends within {gap:.3f}"
        report_ratio(f"bootstrap of {rows} rows", "scipy.stats.bootstrap", slow / fast, target, detail)
    y, p = predictions(1_000_000)
    seconds, _ = timed(foldwise.compare, y, {"old": p, "new": p**2})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    report("two models' whole table for a million rows", f"{peak:.2f} GB, {seconds:.0f} s", "2 GB", peak <= 2)


if __name__ == "__main__":
    main()
