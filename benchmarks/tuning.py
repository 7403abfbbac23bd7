"""Tuning with pruning, beside random search without it, in equal time on the real ECGs.

python -m benchmarks.tuning [MINUTES] [SEEDS]

Both train with foldwise, in the default space, from `quick`'s recipe `late` at 128 pixels. The recipe that each
finds is scored on the validation and test rows, which neither saw.
"""

import functools
import sys

import numpy as np
import pandas as pd

from benchmarks.common import data_folder, report_ratio, timed
from benchmarks.studies import member_store
from foldwise.ensembles.fusion.fusion import pool_items
from foldwise.evaluation.metrics import score
from foldwise.study import load_study
from foldwise.training import TuneSettings
from foldwise.training.tuning.loop import calibrated_loss, tune_recipe
from foldwise.training.tuning.space import usual_space

WAYS = {"pruned": {}, "random": {"sampler": "random", "prune": False, "parallel": 2}}


def attempt(way, minutes, seed):
    study = load_study(
        data_folder() / "ecg" / "ptbxl.csv", "quick", {"images.size": 128, "seed": seed, "training.epochs": 3}
    )
    space = usual_space(study.recipes[2], "images")
    settings = TuneSettings(trials=10_000, minutes=minutes, **WAYS[way])
    with member_store(study) as store:
        # Starting the workers and computing the trunk count against neither.
        store.train(store.plan(space.template.model_copy(update={"epochs": 1}), store.cohort.folds[:2]))
        seconds, tuned = timed(tune_recipe, store, space, settings, functools.partial(pool_items, pooling="mean"))
        rows = store.cohort.rows("validation", "test")
        members = store.plan(tuned.winners[0], store.cohort.folds)
        unseen = store.cohort.labels(rows), np.mean(store.predict([(member, rows) for member in members], ""), axis=0)
    return {
        **{"way": way, "seed": seed, "seconds": seconds, "trials": len(tuned.trials)},
        "out_of_fold_loss": next(trial["loss"] for trial in tuned.trials if trial["fate"] == "best"),
        **{"unseen_loss": calibrated_loss(*unseen), "unseen_roc_auc": score("roc_auc", *unseen)},
    }


def main(minutes=1, seeds=2):
    table = pd.DataFrame(attempt(way, minutes, seed) for seed in range(int(seeds)) for way in WAYS)
    means = table.groupby("way").mean().drop(columns="seed")
    print(table.round(4).to_string(index=False), means.round(4).to_string(), sep="\n")
    rates = means["trials"] / means["seconds"]
    report_ratio("trials a minute", "random search", rates["pruned"] / rates["random"], 2)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
