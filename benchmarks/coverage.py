"""How often intervals hold the truth, and how often equally good models are told apart.

python -m benchmarks.coverage [REPEATS]

Patients have 1 to 10 scans, whose scores share 70% of their variance. Both models are equally good, and correlate at
0.5. The threshold lies halfway between the classes.
"""

import itertools
import sys

import loky
import numpy as np
from scipy import integrate, special, stats

from benchmarks.common import report
from foldwise.evaluation import EvidenceSettings
from foldwise.evaluation.bootstrap import score_models

METRICS = ("roc_auc", "pr_auc", "sensitivity")
PATIENT_SHARE, MODEL_SHARE = 0.7, 0.5


def cohort(generator, patients, prevalence, distance):
    groups = np.repeat(np.arange(patients), generator.integers(1, 11, patients))
    labels = (generator.random(patients) < prevalence)[groups].astype(int)

    def noise():
        own, shared = generator.normal(size=len(groups)), generator.normal(size=patients)[groups]
        return np.sqrt(PATIENT_SHARE) * shared + np.sqrt(1 - PATIENT_SHARE) * own

    common, models = noise(), {}
    for name in ("old", "new"):
        scores = distance * (labels - 0.5) + np.sqrt(MODEL_SHARE) * common + np.sqrt(1 - MODEL_SHARE) * noise()
        models[name] = special.expit(np.column_stack([-scores, scores])), (scores > 0).astype(int)
    return labels, models, groups


def truths(prevalence, auc, distance):
    def precision_by_density(score):
        true, false = prevalence * stats.norm.sf(score - distance), (1 - prevalence) * stats.norm.sf(score)
        return true / (true + false) * stats.norm.pdf(score - distance)

    return np.array([auc, integrate.quad(precision_by_density, -8, 12)[0], stats.norm.cdf(distance / 2)])


def simulate(patients, prevalence, auc, procedure, repeats):
    """Coverage and rejections for each metric. A repeat without an interval counts as a miss."""
    distance, generator = np.sqrt(2) * stats.norm.ppf(auc), np.random.default_rng(2)
    truth, settings, outcomes = truths(prevalence, auc, distance), EvidenceSettings(procedure=procedure), []
    for repeat in range(repeats):
        new = score_models(*cohort(generator, patients, prevalence, distance), "old", settings, repeat, METRICS)[3:]
        outcomes.append([(new["low"] <= truth) & (truth <= new["high"]), new["p_value"] < 0.05])
    return np.mean(outcomes, axis=0)


def main(repeats=2000):
    settings = list(itertools.product((100, 400), (0.1, 0.3), (0.75, 0.95)))
    pool = loky.get_reusable_executor(env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    print(f"patients, prevalence, ROC-AUC: coverage and rejections in % for {', '.join(METRICS)}")
    for procedure in ("default", "paper"):
        jobs = [pool.submit(simulate, *setting, procedure, repeats) for setting in settings]
        found = 100 * np.array([job.result() for job in jobs])
        for setting, (covered, rejected) in zip(settings, found, strict=True):
            print(procedure, setting, covered.round(1), rejected.round(1), flush=True)
        if procedure == "default":
            report("lowest coverage", f"{found[:, 0].min():.1f}%", "93%", found[:, 0].min() >= 93)
            report("highest with 400", f"{found[4:, 0].max():.1f}%", "97%", found[4:, 0].max() <= 97)
            report("most rejections", f"{found[:, 1].max():.1f}%", "6.5%", found[:, 1].max() <= 6.5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
