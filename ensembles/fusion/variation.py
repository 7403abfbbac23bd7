"""Crossover and mutations. Like DEAP, they draw from the `random` module."""

import random
from collections.abc import Callable

from foldwise.ensembles.fusion.operators import OPERATORS
from foldwise.ensembles.fusion.tree import Node, Tree, node, shape

_NAMES = tuple(OPERATORS)


def crossover(receiver: Tree, donor: Tree) -> Tree:
    """Put a branch of the donor in the place of a branch of the receiver, or beside it."""
    while isinstance(donor, Node) and (index := _descend(donor)) is not None:
        donor = donor.children[index]
    if isinstance(receiver, Node) and random.random() < 0.6:
        index = random.randrange(len(receiver.children))
        return _with_child(receiver, index, _change_branch(receiver.children[index], lambda _: donor))
    return _change_branch(receiver, lambda branch: _any_node([branch, donor]))


def mutate(tree: Tree, leaves: int) -> Tree:
    return _change_branch(
        tree,
        lambda branch: random.choice(_ON_LEAVES if isinstance(branch, int) else _ON_NODES)(branch, leaves),
    )


def _descend(tree: Node) -> int | None:
    """A child to go on to, or none to stay, such that every branch is equally likely in the end."""
    place = random.randrange(shape(tree).size) - 1
    if place >= 0:
        for index, child in enumerate(tree.children):
            if (place := place - shape(child).size) < 0:
                return index
    return None


def _change_branch(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    if isinstance(tree, int) or (index := _descend(tree)) is None:
        return change(tree)
    return _with_child(tree, index, _change_branch(tree.children[index], change))


def _with_child(tree: Node, index: int, child: Tree) -> Tree:
    return node(tree.operator, (*tree.children[:index], child, *tree.children[index + 1 :]), tree.parameters)


def _any_node(children: list[Tree]) -> Tree:
    operator = random.choice(_NAMES)
    takes = OPERATORS[operator].takes
    count = {"nothing": 0, "threshold": 1, "weights": len(children)}[takes]
    return node(operator, children, [random.uniform(0.2, 0.8) for _ in range(count)])


def _swap_leaf(branch: Tree, leaves: int) -> Tree:
    return random.randrange(leaves)


def _join_leaf(branch: Tree, leaves: int) -> Tree:
    return _any_node([branch, random.randrange(leaves)])


def _append(branch: Node, leaves: int) -> Tree:
    weight = (random.uniform(0.3, 1) / len(branch.children),) * (OPERATORS[branch.operator].takes == "weights")
    return node(branch.operator, (*branch.children, random.randrange(leaves)), branch.parameters + weight)


def _prune(branch: Node, leaves: int) -> Tree:
    kept = random.sample(range(len(branch.children)), len(branch.children) - 1)
    has_weights = OPERATORS[branch.operator].takes == "weights"
    parameters = [branch.parameters[index] for index in kept] if has_weights else branch.parameters
    return node(branch.operator, [branch.children[index] for index in kept], parameters)


def _promote(branch: Node, leaves: int) -> Tree:
    return random.choice(branch.children)


def _swap_operator(branch: Node, leaves: int) -> Tree:
    return _any_node(list(branch.children))


def _regroup(branch: Node, leaves: int) -> Tree:
    """Deal the inputs to two new branches, which no chain of small gains would lead to."""
    children = random.sample(branch.children, len(branch.children))
    cut = random.randint(1, len(children) - 1)
    return _any_node([_any_node(children[:cut]), _any_node(children[cut:])])


def _tune(branch: Node, leaves: int) -> Tree:
    if not branch.parameters:
        return _swap_operator(branch, leaves)
    parameters = list(branch.parameters)
    index = random.randrange(len(parameters))
    parameters[index] = min(1.0, max(0.01, parameters[index] + random.gauss(0, 0.1)))
    return node(branch.operator, branch.children, parameters)


_ON_LEAVES: tuple[Callable[..., Tree], ...] = (_swap_leaf, _join_leaf)
_ON_NODES: tuple[Callable[..., Tree], ...] = (
    _join_leaf,
    _append,
    _prune,
    _promote,
    _swap_operator,
    _regroup,
    _tune,
)
