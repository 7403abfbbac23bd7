"""A study's members without the rest of its pipeline."""

import itertools
import tempfile
from contextlib import contextmanager
from pathlib import Path

import torch

from foldwise.cohort.storage import key_of, write_json
from foldwise.ensembles.blueprint import Blueprint, MemberEntry
from foldwise.ensembles.ensemble import BLUEPRINT, TREE
from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.ensembles.fusion.tree import node
from foldwise.pipeline.entry import read_cohort
from foldwise.training.executor import started_runner
from foldwise.training.jobs import save_weights
from foldwise.training.members import MemberStore
from foldwise.training.networks import as_inputs, build_network


@contextmanager
def member_store(study):
    with tempfile.TemporaryDirectory() as scratch, started_runner(study.compute, Path(scratch)) as runner:
        folder = Path(scratch)
        yield MemberStore(read_cohort(study, folder), folder / "members", folder, study.compute, study.seed, runner)


def untrained_ensemble(folder, recipes, reader, folds, example):
    """Save an ensemble of fresh members, whose speed is that of trained ones. Also returns them as plain networks."""
    torch.manual_seed(0)
    networks, entries = [], []
    for part in ("members", "trunks"):
        (folder / part).mkdir(parents=True)
    for recipe, fold in itertools.product(recipes, range(folds)):
        networks.append(network := build_network(recipe, reader, 2))
        # Batch norm gets real statistics, or folding it would be trivially exact.
        for layer in network.tuned.modules():
            layer.momentum = None
        with torch.no_grad():
            network.tuned.train()(network.trunk(as_inputs(example)))
        name, trunk = f"{recipe.name}.{fold}", key_of(recipe.trunk or recipe.architecture)
        entries.append(MemberEntry(name=name, leaf=name, trunk=trunk, recipe=recipe))
        save_weights(network.tuned, folder / "members" / f"{name}.safetensors")
        if not (file := folder / "trunks" / f"{trunk}.safetensors").exists():
            save_weights(network.trunk, file)
    tree = node("median" if reader.kind == "skeletons" else "mean", range(len(entries)))
    Fusion.of(tree, [entry.name for entry in entries], ("normal", "abnormal")).save(folder / TREE)
    blueprint = Blueprint(reader=reader, positive=("abnormal",), pooling="median", members=tuple(entries))
    write_json(folder / BLUEPRINT, blueprint.model_dump())
    return [network.eval().to(memory_format=torch.contiguous_format) for network in networks]
