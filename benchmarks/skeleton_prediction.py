"""The ten published architectures on 150 x 19 windows, beside one window at a time in plain eager mode.

python -m benchmarks.skeleton_prediction [WINDOWS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import report, report_ratio, timed
from benchmarks.studies import untrained_ensemble
from foldwise.cohort import PoseSettings
from foldwise.cohort.poses.layouts import LAYOUTS
from foldwise.cohort.poses.reader import PoseReader
from foldwise.ensembles.ensemble import Ensemble
from foldwise.training import Recipe
from foldwise.training.gcn.choices import NAMED
from foldwise.training.networks import as_inputs


def published_ensemble(windows, names=NAMED):
    """The ensemble, its members as plain networks, and some windows."""
    windows = np.random.default_rng(0).normal(0, 0.02, (windows, 150, 19, 2)).cumsum(axis=1).astype(np.float32)
    reader = PoseReader(layout=LAYOUTS["infant"], settings=PoseSettings())
    with tempfile.TemporaryDirectory() as scratch:
        plain = untrained_ensemble(
            Path(scratch), [Recipe(name=n, architecture=n) for n in names], reader, 1, windows[:4]
        )
        (ensemble := Ensemble(Path(scratch), device="cpu")).module.eval()
    return ensemble, plain, windows


def main(count=32):
    ensemble, plain, windows = published_ensemble(count)

    def eager():
        with torch.no_grad():
            return np.array([[net(x[None].contiguous()).exp()[0] for net in plain] for x in as_inputs(windows)])

    runs = [(timed(eager), timed(ensemble.member_probabilities, windows)) for _ in range(3)]
    slow, fast = np.median([[first[0], second[0]] for first, second in runs], axis=0) * 1000 / count
    report_ratio("ten graph networks", "eager PyTorch", slow / fast, 2, f"{fast:.0f} against {slow:.0f} ms a window")
    difference = np.abs(runs[0][0][1] - runs[0][1][1]).max()
    report("largest difference", f"{difference:.1e}", 1e-4, difference <= 1e-4)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
