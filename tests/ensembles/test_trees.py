import json
import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from foldwise import InputError
from foldwise.ensembles.fusion.fitness import Scorer
from foldwise.ensembles.fusion.fusion import Fusion, pool_items
from foldwise.ensembles.fusion.operators import OPERATORS
from foldwise.ensembles.fusion.tree import Node, evaluate, formula, node
from foldwise.ensembles.fusion.variation import crossover, mutate
from foldwise.ensembles.seeding import seeded
from foldwise.evaluation.decisions import choose_cutoffs, decide

NAMES = list("abcde")


def random_tree(seed):
    with seeded(seed):
        first, second = 0, 1
        for _ in range(8):
            first, second = mutate(second, 5), crossover(first, second)
        return first


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_any_tree_is_the_same_in_numpy_in_torch_and_from_json(tmp_path, seed, classes):
    generator = np.random.default_rng(seed)
    fusion = Fusion.of(random_tree(seed), NAMES, list("wxyz")[:classes])
    leaves = generator.dirichlet(np.ones(classes), (len(fusion.leaves), 24))
    leaves[:, 0] = np.eye(classes)[np.arange(len(leaves)) % classes]
    fusion = fusion.fitted(np.arange(24) % classes, fusion.uncalibrated(leaves))
    fusion.save(tmp_path / "tree.json")
    assert Fusion.load(tmp_path / "tree.json") == fusion
    np.testing.assert_allclose(fusion.uncalibrated(leaves).sum(axis=1), 1, atol=1e-6)
    tensors = torch.tensor(leaves, requires_grad=True)
    fused = fusion(tensors, torch)
    np.testing.assert_allclose(fused.detach(), fusion(leaves), atol=1e-9)
    fused[:, 0].sum().backward()
    assert tensors.grad.isfinite().all()


@pytest.mark.parametrize(
    ("operator", "parameters", "expected"),
    [
        ("mean", (), 0.5),
        ("weighted", (0.5, 0.25, 0.25), 0.4),
        ("odds", (0.5, 0, 0.5), 0.5),
        ("min", (), 0.1),
        ("max", (), 0.9),
        ("median", (), 0.5),
        ("nearest", (0.85,), 0.9),
        ("farthest", (0.85,), 0.1),
    ],
)
def test_operators_by_hand(operator, parameters, expected):
    leaves = np.array([0.1, 0.5, 0.9])[:, None, None]
    assert evaluate(Node(operator, (0, 1, 2), parameters), leaves).item() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("count", [2, 3, 6, 7, 70])
def test_the_median_is_numpys(count):
    leaves = np.random.default_rng(0).random((count, 1, 50))
    np.testing.assert_allclose(evaluate(Node("median", tuple(range(count))), leaves), np.median(leaves, axis=0))


@pytest.mark.parametrize("name", OPERATORS)
def test_no_operator_jumps(name):
    parameters = {"nothing": (), "weights": (0.3, 0.7), "threshold": (0.5,)}[OPERATORS[name].takes]
    rising = torch.linspace(0.05, 0.95, 4001, dtype=torch.float64)[None].requires_grad_()
    fused = evaluate(Node(name, (0, 1), parameters), [rising, torch.full_like(rising, 0.3)], torch)
    fused.sum().backward()
    assert torch.trapezoid(rising.grad, rising).item() == pytest.approx((fused[0, -1] - fused[0, 0]).item(), abs=1e-3)


def test_trees_are_simplified_and_read_as_words():
    assert node("min", [2, 2]) == 2
    assert node("median", [1, 0]) == Node("mean", (0, 1))
    nested = node("weighted", [node("weighted", [0, 1], [3, 1]), 1, 2], [0.8, 0.2, 0.001])
    assert formula(node("max", [nested, 3]), NAMES) == "highest of (d, weighted average of (60% a, 40% b))"


@given(st.integers(0, 10**6), st.integers(2, 3))
def test_fitnesses_equal_scikit_learns_with_ties(seed, classes):
    generator = np.random.default_rng(seed)
    labels, raw = generator.permutation(45) % classes, generator.integers(1, 5, (45, classes))
    p = (raw / raw.sum(axis=1, keepdims=True)).astype(np.float32)
    indices = [1] if classes == 2 else range(classes)
    expected = {
        "roc_auc": np.mean([metrics.roc_auc_score(labels == c, p[:, c]) for c in indices]),
        "pr_auc": np.mean([metrics.average_precision_score(labels == c, p[:, c]) for c in indices]),
        "log_loss": -metrics.log_loss(labels, p),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, decide(p, choose_cutoffs(labels, p))),
    }
    if classes == 2:
        expected["balanced_accuracy"] = max(0.5, expected["balanced_accuracy"])
    assert {name: Scorer(p[:, None], labels, name)(0) for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "tree",
    [
        "unknown",
        {"operator": "__import__('os')", "parameters": [], "inputs": ["a"]},
        {"operator": "weighted", "parameters": [0.9, 0.9], "inputs": ["a", "a"]},
        json.loads('{"operator": "min", "parameters": [], "inputs": [' * 40 + '"a"' + "]}" * 40),
    ],
)
def test_an_unsound_tree_is_refused(tree, tmp_path):
    Fusion.of(0, ["a"], ["x", "y"]).save(path := tmp_path / "tree.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tree": tree}))
    with pytest.raises(InputError, match="not a sound fusion tree"):
        Fusion.load(path)


@pytest.mark.parametrize(("pooling", "expected"), [("median", 0.2), ("mean", 0.4), (1.0, 0.9)])
def test_windows_pool_into_recordings(pooling, expected):
    risk = np.array([0.1, 0.2, 0.9, 0.6])
    pooled = pool_items(np.column_stack([1 - risk, risk]), np.array([3, 1]), pooling)
    np.testing.assert_allclose(pooled, [[1 - expected, expected], [0.4, 0.6]])


def test_seeding_leaves_the_callers_random_numbers_alone():
    before = random.getstate()
    assert random_tree(1) == random_tree(1) and random.getstate() == before
