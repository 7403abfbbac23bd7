"""The ten published architectures on 150 x 19 windows, beside one window at a time in plain eager mode.

python -m benchmarks.skeleton_prediction [WINDOWS]
"""

import copy
import sys

import numpy as np
import torch

from benchmarks.common import report, timed
from foldwise.cohort import PoseSettings
from foldwise.cohort.poses.layouts import LAYOUTS
from foldwise.cohort.poses.reader import PoseReader
from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.ensembles.module import EnsembleModule
from foldwise.training import Recipe
from foldwise.training.gcn.choices import NAMED
from foldwise.training.inference import apply_in_batches, for_inference
from foldwise.training.networks import as_inputs, build_network


def main(count=48):
    torch.manual_seed(0)
    windows = np.random.default_rng(0).normal(0, 0.02, (count, 150, 19, 2)).cumsum(axis=1).astype(np.float32)
    reader = PoseReader(layout=LAYOUTS["infant"], settings=PoseSettings())
    networks = [build_network(Recipe(name=name, architecture=name), reader, 2) for name in NAMED]
    with torch.no_grad():
        for network in networks:
            # Give batch norm real statistics, or folding it would be trivially exact.
            for layer in network.modules():
                layer.momentum = None
            network.train()(as_inputs(windows[:4]))
    members = [for_inference(copy.deepcopy(network.tuned)) for network in networks]
    module = EnsembleModule([torch.nn.Identity()], members, [0] * 10, [range(10)], Fusion.of(0, ["all"], "ab"))
    plain = [network.eval().to(memory_format=torch.contiguous_format) for network in networks]

    def eager():
        with torch.no_grad():
            return np.array([[net(x[None].contiguous()).exp()[0] for net in plain] for x in as_inputs(windows)])

    def ours():
        return apply_in_batches(module.member_probabilities, windows, np.arange(count), "cpu")

    runs = [(timed(eager), timed(ours)) for _ in range(3)]
    slow, fast = np.median([[first[0], second[0]] for first, second in runs], axis=0) * 1000 / count
    report(
        "ten architectures", f"{fast:.0f} against {slow:.0f} ms a window, {slow / fast:.2f}x", "2x", slow >= 2 * fast
    )
    difference = np.abs(runs[0][0][1] - runs[0][1][1]).max()
    report("largest difference", f"{difference:.1e}", 1e-4, difference <= 1e-4)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
