"""Training beside a plain script, on the same folds of the real ECGs.

python -m benchmarks.training [FOLDS]

foldwise's times include decoding the images, starting workers and computing trunks. Quality is the members'
mean test ROC-AUC.
"""

import sys
import time

import loky
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import plain_lightning
from benchmarks.common import data_folder, report, report_ratio, timed
from benchmarks.studies import member_store
from foldwise.study import load_study


def with_foldwise(study, recipes, folds):
    started = time.perf_counter()
    with member_store(study) as store:
        cohort = store.cohort
        members = [member for recipe in recipes for member in store.plan(recipe, cohort.folds[:folds])]
        store.train(members)
        seconds, test = time.perf_counter() - started, cohort.rows("test")
        predictions = store.predict([(member, test) for member in members], "")
    loky.get_reusable_executor(reuse=True).shutdown()
    quality = np.mean([roc_auc_score(cohort.labels(test), each[:, 1]) for each in predictions])
    return seconds / len(members), quality, cohort, members


def with_plain_script(cohort, members):
    files, test, size = cohort.samples["file"].to_numpy(), cohort.rows("test"), cohort.items.item_shape[:2]
    runs = [
        timed(plain_lightning.train, m.recipe, files[m.training], cohort.labels(m.training), size, m.seed)
        for m in members
    ]
    qualities = [roc_auc_score(cohort.labels(test), predict(files[test])[:, 1]) for _, predict in runs]
    return np.mean([seconds for seconds, _ in runs]), np.mean(qualities)


def main(folds=2):
    runs = {}
    for precision, remark in (("auto", ""), ("float32", " without bfloat16")):
        standard, quick = (
            load_study(data_folder() / "ecg" / "ptbxl.csv", preset, {"compute.precision": precision})
            for preset in ("standard", "quick")
        )
        *same, cohort, members = with_foldwise(standard, standard.recipes[:1], folds)
        runs[f"same members{remark}"] = same, 2, 0.01
        runs[f"quick{remark}"] = with_foldwise(quick, quick.recipes, folds)[:2], 10, 0.025
    plain_seconds, plain_quality = with_plain_script(cohort, members)
    print(f"plain script: {plain_seconds:.1f} s a member, ROC-AUC {plain_quality:.4f}")
    for name, ((seconds, quality), ratio, loss) in runs.items():
        print(f"{name}: {seconds:.1f} s a member, ROC-AUC {quality:.4f}")
        report_ratio(f"training {name}", "a plain Lightning script", plain_seconds / seconds, ratio)
        report(f"{name}, ROC-AUC lost", f"{plain_quality - quality:.4f}", loss, plain_quality - quality <= loss)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
