"""Test calibration of a finished image study, with the tree applied after averaging folds and before.

python -m benchmarks.calibration_drift STUDY MANIFEST
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise
from foldwise.cohort.labels import encode
from foldwise.evaluation.metrics import score

if __name__ == "__main__":
    study, manifest = map(Path, sys.argv[1:])
    model, test = foldwise.load(study), pd.read_csv(study / "predictions.csv")
    items = np.concatenate([model.blueprint.reader.read(manifest.parent / path).items for path in test["path"]])
    members = model.member_probabilities(items)[:, model.blueprint.members_of(model.fusion)]
    leaves = np.moveaxis(members, 0, 2)
    fused = {
        "folds averaged, then the tree (as deployed)": model.fusion(leaves.mean(axis=1)),
        "the tree fold by fold, then averaged": np.mean([model.fusion(fold) for fold in leaves.swapaxes(0, 1)], axis=0),
    }
    for name, p in fused.items():
        labels = encode(test["label"], model.classes)
        print(
            name,
            {metric: round(score(metric, labels, p), 3) for metric in ("calibration_slope", "log_loss", "roc_auc")},
        )
