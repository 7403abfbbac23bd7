"""The peers for fusion, on rows x models x classes."""

import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch
from autogluon.core.metrics import get_metric
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from giraffe.fitness import roc_auc_score_fitness
from giraffe.giraffe import Giraffe
from giraffe.globals import set_postprocessing_function
from loguru import logger

logger.remove()


def greedy(P, y, new, seed):
    is_binary = P.shape[2] == 2
    problem, metric = ("binary", "roc_auc") if is_binary else ("multiclass", "roc_auc_ovr_macro")
    selection = EnsembleSelection(25, problem, get_metric(metric, problem), random_state=np.random.RandomState(seed))
    selection.fit(list((P[..., 1] if is_binary else P).swapaxes(0, 1)), y)
    return np.einsum("nmc,m->nc", new, selection.weights_)


def _by_file(P):
    return {
        f"{model}.pt": torch.tensor(P[:, model, 1:] if P.shape[2] == 2 else P[:, model]) for model in range(P.shape[1])
    }


@contextmanager
def giraffe_search(P, y, seed, on_score=lambda tree: None):
    is_binary = P.shape[2] == 2
    roc_auc = partial(roc_auc_score_fitness, task="binary" if is_binary else "multiclass")

    def fitness(tree, truth):
        on_score(tree)
        return roc_auc(tree, truth)

    set_postprocessing_function((lambda x: x) if is_binary else (lambda x: x / x.sum(-1, keepdim=True).clamp(1e-12)))
    with tempfile.TemporaryDirectory() as scratch:
        models, truth = Path(scratch) / "models", Path(scratch) / "truth.pt"
        models.mkdir()
        for name, tensor in _by_file(P).items():
            torch.save(tensor, models / name)
        torch.save(torch.tensor(y).long(), truth)
        files = sorted(models.iterdir())
        yield Giraffe(files, [truth], min(20, P.shape[1]), 3, 3, fitness, backend="pytorch", seed=seed)


def giraffe(P, y, new, seed):
    with giraffe_search(P, y, seed) as search:
        search.train(20)
        best = search.population[int(np.argmax(search.fitnesses))]
    # Its own method for new predictions discards the tensors that it is given.
    applied, tensors = best.copy(), _by_file(new)
    for leaf in applied.nodes["value_nodes"]:
        leaf.value, leaf.evaluation = tensors[leaf.id], None
    fused = applied.evaluation.numpy()
    return np.hstack([1 - fused, fused]) if P.shape[2] == 2 else fused
