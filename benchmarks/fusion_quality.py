"""Test ROC-AUC on pools of predictions beside the peers, and on planted rules.

python -m benchmarks.fusion_quality [FOLDER OF POOLS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks import fusion_peers
from benchmarks.common import data_folder, report, report_ratio
from foldwise import FusionTreeClassifier
from foldwise.evaluation.metrics import score

SEEDS = 3


def roc_auc(y, p):
    return np.mean([roc_auc_score(y == c, p[:, c]) for c in ([1] if p.shape[1] == 2 else range(p.shape[1]))])


def on_pool(path, seed):
    pool = np.load(path)
    P, y = np.concatenate([pool["oof"], pool["val"].mean(axis=2)]), np.r_[pool["oof_y"], pool["val_y"]].astype(int)
    test, truth = pool["test"].mean(axis=2), pool["test_y"].astype(int)
    tree = FusionTreeClassifier(random_state=seed).fit(P, y)
    by_fold = np.mean([tree.predict_proba(fold) for fold in np.moveaxis(pool["test"], 2, 0)], axis=0)
    fused = {"foldwise": tree.predict_proba(test), "mean": test.mean(axis=1)}
    fused |= {peer.__name__: peer(P, y, test, seed) for peer in (fusion_peers.greedy, fusion_peers.giraffe)}
    slopes = {"slope": fused["foldwise"], "slope_fold_by_fold": by_fold}
    row = {name: roc_auc(truth, p) for name, p in fused.items()}
    return {"task": path.stem} | row | {name: score("calibration_slope", truth, p) for name, p in slopes.items()}


def pools(folder):
    rows = pd.DataFrame(on_pool(path, seed) for path in sorted(folder.glob("*.npz")) for seed in range(SEEDS))
    tasks = rows.groupby("task").mean()
    means, worst = tasks.mean(), (tasks["foldwise"] - tasks["mean"]).min()
    print(pd.concat([tasks, tasks.agg(["mean", "median"])]).round(4).to_string())
    report_ratio("mean ROC-AUC of fusion", "greedy selection", means["foldwise"] / means["greedy"], 1)
    report("worst task against the plain mean", f"{worst:+.4f}", -0.01, worst >= -0.01)
    slope = tasks["slope"].median()
    report("median calibration slope", f"{slope:.2f}", "0.85 to 1.15", 0.85 <= slope <= 1.15)


def planted_rule(seed):
    """Four noisy models carry the rule, and twenty more are noisy views of its result."""
    generator = np.random.default_rng([1, seed])
    hidden, places = generator.random((6000, 4)), generator.choice(24, 4, replace=False)

    def rule(values):
        return np.maximum(values[:, :2].min(axis=1), values[:, 2:].min(axis=1))

    y = generator.random(6000) < expit(12 * (rule(hidden) - 0.45))
    P = expit(3 * (rule(hidden)[:, None] - 0.45) + generator.normal(0, 2, (6000, 24)))
    P[:, places] = (hidden + generator.normal(0, 0.05, hidden.shape)).clip(0, 1)
    tree = FusionTreeClassifier(random_state=seed).fit(P[:1000], y[:1000])
    a, b, c, d = (f"model{place}" for pair in sorted(np.sort(places.reshape(2, 2)).tolist()) for place in pair)
    is_exact = tree.formula_ == f"highest of (lowest of ({a}, {b}), lowest of ({c}, {d}))"
    shortfall = roc_auc_score(y[1000:], rule(P[1000:, places])) - roc_auc(y[1000:], tree.predict_proba(P[1000:]))
    return is_exact, sorted(places) == tree.models_ and shortfall < 0.003


def optimal_mean(seed):
    """Every model is the true probability plus the same amount of independent noise."""
    generator = np.random.default_rng([2, seed])
    truth = generator.uniform(0.25, 0.75, 21_000)
    y = generator.random(21_000) < expit(10 * (truth - 0.5))
    P = (truth[:, None] + generator.normal(0, 0.15, (21_000, 24))).clip(0, 1)
    tree = FusionTreeClassifier(random_state=seed).fit(P[:1000], y[:1000])
    return roc_auc(y[1000:], tree.predict_proba(P[1000:])) - roc_auc_score(y[1000:], P[1000:].mean(axis=1))


def planted():
    exact, equivalent = np.sum([planted_rule(seed) for seed in range(10)], axis=0)
    report("planted rule found", f"{exact} of 10 to the letter, {equivalent} in effect", 9, exact >= 9)
    gaps = [optimal_mean(seed) for seed in range(10)]
    report("against an optimal mean", f"{np.mean(gaps):+.4f}, at worst {min(gaps):+.4f}", -0.003, min(gaps) >= -0.003)


if __name__ == "__main__":
    pools(Path(sys.argv[1]) if sys.argv[1:] else data_folder() / "pools")
    planted()
