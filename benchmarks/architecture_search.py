"""The three search strategies on the gait data, by their ensembles' log loss on the three test subjects.

python -m benchmarks.architecture_search [CANDIDATES]
"""

import sys
from pathlib import Path

import pandas as pd
from scipy.stats import ttest_rel

from benchmarks.common import data_folder
from benchmarks.studies import member_store
from foldwise.ensembles.assembly import assemble
from foldwise.ensembles.search.loop import search_architectures
from foldwise.ensembles.search.strategies import STRATEGIES
from foldwise.evaluation.metrics import score
from foldwise.study import load_study

CAPS = {"split.folds": 3, "training.epochs": 5, "poses.window": 32, "poses.hop": 24}
CAPS |= {"search.max_mflops": 14, "search.winners": 3}


def log_losses(seed, budget):
    settings = CAPS | {"seed": seed, "data.manifest": data_folder() / "gait" / "manifest.csv"}
    study = load_study(Path(__file__).parents[1] / "examples" / "gait.yaml", overrides=settings)
    with member_store(study) as store:
        test = store.cohort.rows("test")
        for strategy in STRATEGIES:
            for candidates in (budget // 2, budget):
                search = study.search.model_copy(update={"strategy": strategy, "candidates": candidates})
                found = search_architectures(store, study.recipes[0], search, study.fusion.pooling)
                members = [member for recipe in found.winners for member in store.plan(recipe, store.cohort.folds)]
                ensemble = assemble(
                    store, members, study.fusion, study.evidence.threshold, use_validation=True
                ).approaches["evolved"]
                loss = score("log_loss", store.cohort.labels(test), ensemble.outcome(store, test).probabilities)
                print(f"seed {seed}, {strategy}, {candidates} candidates: {loss:.4f}", flush=True)
                yield {"seed": seed, "strategy": strategy, "candidates": candidates, "log_loss": loss}


def main(budget=16):
    rows = pd.DataFrame(row for seed in range(3) for row in log_losses(seed, budget))
    table = rows.pivot(index=["strategy", "candidates"], columns="seed", values="log_loss")
    against_random = [ttest_rel(row, table.loc["random", budget]).pvalue for _, row in table.iterrows()]
    print(table.assign(mean=table.mean(axis=1), p_against_full_random=against_random).round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
