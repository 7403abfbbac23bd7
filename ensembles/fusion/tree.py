"""A fusion tree is a leaf's index or an immutable node, so equal subtrees are computed once."""

import math
from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple, Union

import numpy as np

from foldwise.ensembles.fusion.operators import OPERATORS

MAX_DEPTH = 32
WEIGHT_STEPS = 100
_TINY = 1e-9

Tree = Union[int, "Node"]


class Node(NamedTuple):
    operator: str
    children: tuple[Tree, ...]
    parameters: tuple[float, ...] = ()


class Shape(NamedTuple):
    size: int
    """Nodes, where a tuned one counts twice: an equally good plain rule is easier to trust."""
    depth: int
    leaves: frozenset[int]


@lru_cache(maxsize=50_000)
def shape(tree: Tree) -> Shape:
    if isinstance(tree, int):
        return Shape(1, 0, frozenset([tree]))
    sizes, depths, leaves = zip(*map(shape, tree.children), strict=True)
    return Shape(1 + bool(tree.parameters) + sum(sizes), 1 + max(depths), frozenset().union(*leaves))


def node(operator: str, children: Sequence[Tree], parameters: Sequence[float] = ()) -> Tree:
    """The simplest form of an operator on simple children: sorted, merged, and with weights in whole percent."""
    takes = OPERATORS[operator].takes
    if takes == "weights":
        return _weighted_node(operator, children, parameters)
    if operator in ("min", "max"):
        children = list(set(children))
    elif operator == "mean" and len(set(children)) < len(children):
        return _weighted_node("weighted", children, [1] * len(children))
    if len(set(children)) == 1:
        return children[0]
    if operator == "median" and len(children) == 2:
        operator = "mean"
    return Node(operator, tuple(sorted(children, key=_order)), tuple(round(p, 2) for p in parameters))


def _weighted_node(operator: str, children: Sequence[Tree], weights: Sequence[float]) -> Tree:
    merged: dict[Tree, float] = {}
    for child, weight in zip(children, weights, strict=True):
        is_flat = operator == "weighted" and isinstance(child, Node) and child.operator == "weighted"
        parts = zip(child.children, child.parameters, strict=True) if is_flat else [(child, 1.0)]  # type: ignore[union-attr]
        for part, share in parts:
            merged[part] = merged.get(part, 0) + weight * share
    ordered = sorted(merged, key=_order)
    if len(ordered) > 1 and len(set(merged.values())) == 1:
        equal = (1 / len(ordered),) * len(ordered)
        return Node("mean", tuple(ordered)) if operator == "weighted" else Node(operator, tuple(ordered), equal)
    total = sum(merged.values())
    exact = [WEIGHT_STEPS * merged[child] / total for child in ordered]
    steps = [int(value + 1e-9) for value in exact]
    for index in sorted(range(len(steps)), key=lambda i: steps[i] - exact[i])[: WEIGHT_STEPS - sum(steps)]:
        steps[index] += 1
    kept = tuple(child for child, step in zip(ordered, steps, strict=True) if step)
    return kept[0] if len(kept) == 1 else Node(operator, kept, tuple(s / WEIGHT_STEPS for s in steps if s))


def _order(tree: Tree) -> tuple[Any, ...]:
    return (0, tree) if isinstance(tree, int) else (1, tree.operator, tree.parameters, *map(_order, tree.children))


def evaluate(tree: Tree, leaves: Any, xp: ModuleType = np, cache: dict[Tree, Any] | None = None) -> Any:
    """`leaves[index]` is classes x rows, as `by_class` lays it out."""
    if isinstance(tree, int):
        return leaves[tree]
    if cache is not None and (known := cache.get(tree)) is not None:
        return known
    operator = OPERATORS[tree.operator]
    fused = operator.apply([evaluate(child, leaves, xp, cache) for child in tree.children], tree.parameters, xp)
    if len(fused) > 1 and not operator.keeps_sum:
        fused = (fused + _TINY) / (fused.sum(0) + _TINY * len(fused))
    if cache is not None:
        cache[tree] = fused
    return fused


def by_class(probabilities: Any) -> Any:
    """Rows x classes as classes x rows, without the first of two classes."""
    return probabilities.T[1:] if probabilities.shape[1] == 2 else probabilities.T


def by_row(fused: Any, xp: ModuleType = np) -> Any:
    fused = xp.clip(fused, 0, 1)
    return xp.stack([1 - fused[0], fused[0]], 1) if len(fused) == 1 else fused.T


def formula(tree: Tree, names: Sequence[str]) -> str:
    if isinstance(tree, int):
        return names[tree]
    parts = [formula(child, names) for child in tree.children]
    if OPERATORS[tree.operator].takes == "weights":
        heaviest_first = sorted(zip(tree.parameters, parts, strict=True), key=lambda pair: -pair[0])
        parts = [f"{weight:.0%} {part}" for weight, part in heaviest_first]
    return f"{heading(tree)} of ({', '.join(parts)})"


def heading(tree: Node) -> str:
    operator = OPERATORS[tree.operator]
    return f"{operator.words} {tree.parameters[0]:g}" if operator.takes == "threshold" else operator.words


def to_json(tree: Tree, names: Sequence[str]) -> Any:
    if isinstance(tree, int):
        return names[tree]
    inputs = [to_json(child, names) for child in tree.children]
    return {"operator": tree.operator, "parameters": list(tree.parameters), "inputs": inputs}


def from_json(content: Any, names: Sequence[str], depth: int = 0) -> Tree:
    """Raises ValueError, KeyError or TypeError for anything that isn't a sound tree."""
    if isinstance(content, str):
        return names.index(content)
    if depth >= MAX_DEPTH:
        raise ValueError(f"the tree is deeper than the limit of {MAX_DEPTH}")
    children = tuple(from_json(child, names, depth + 1) for child in content["inputs"])
    parameters = tuple(float(value) for value in content["parameters"])
    takes = OPERATORS[content["operator"]].takes
    expected = {"nothing": 0, "threshold": 1, "weights": len(children)}[takes]
    is_sound = children and len(parameters) == expected and all(0 <= value <= 1 for value in parameters)
    if not is_sound or (takes == "weights" and not math.isclose(sum(parameters), 1, abs_tol=1e-6)):
        raise ValueError(f"'{content['operator']}' has the wrong inputs or parameters")
    return Node(content["operator"], children, parameters)
