"""Evolve trees with DEAP. Survivors are taken front by front, by fitness and size."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from deap import algorithms, base, tools

from foldwise.ensembles.fusion.fitness import Scorer
from foldwise.ensembles.fusion.tree import Tree, shape
from foldwise.ensembles.fusion.variation import crossover, mutate
from foldwise.ensembles.seeding import seeded
from foldwise.ensembles.settings import FusionSettings

MAX_EVOLVED_SIZE = 21
MAX_EVOLVED_DEPTH = 4
CROSSOVER_SHARE = 0.3
TOURNAMENT = 2


@dataclass(frozen=True)
class Budget:
    costs: Sequence[float]
    """Of each leaf. A leaf that a tree uses twice is still run once."""
    limit: float = math.inf

    def cost(self, tree: Tree) -> float:
        return sum(self.costs[leaf] for leaf in shape(tree).leaves)

    def allows(self, tree: Tree) -> bool:
        return self.limit == math.inf or self.cost(tree) <= self.limit


@dataclass(frozen=True)
class Evolution:
    population: list[Tree]
    history: list[tuple[float, float]]
    """The best and the mean fitness of each generation."""


class _Standing(base.Fitness):
    """An earlier front wins a tournament; a higher fitness breaks ties."""

    weights = (-1.0, 1.0)


class _Individual:
    __slots__ = ("fitness", "tree")

    def __init__(self, tree: Tree) -> None:
        self.tree, self.fitness = tree, _Standing()


def evolve(scorer: Scorer, founders: Iterable[Tree], budget: Budget, settings: FusionSettings, seed: int) -> Evolution:
    """Begin with the single models and any other founders."""
    leaves = len(scorer.leaves)
    toolbox = base.Toolbox()
    # Trees are immutable, so offspring need no copy of their parents.
    toolbox.register("clone", lambda parent: parent)
    toolbox.register("mate", lambda a, b: (_Individual(crossover(a.tree, b.tree)), None))
    toolbox.register("mutate", lambda parent: (_Individual(mutate(parent.tree, leaves)),))
    trees = [tree for tree in (*range(leaves), *founders) if budget.allows(tree)]
    population = _survivors(trees, scorer, max(settings.population, len(trees)))
    history = []
    with seeded(seed):
        for _ in range(settings.generations):
            parents = tools.selTournament(population, settings.population, TOURNAMENT)
            offspring = algorithms.varOr(parents, toolbox, 2 * len(parents), CROSSOVER_SHARE, 1 - CROSSOVER_SHARE)
            trees = [individual.tree for individual in population]
            trees += [child.tree for child in offspring if _is_readable(child.tree) and budget.allows(child.tree)]
            population = _survivors(trees, scorer, settings.population)
            scores = [individual.fitness.wvalues[1] for individual in population]
            history.append((max(scores), sum(scores) / len(scores)))
    return Evolution([individual.tree for individual in population], history)


def pareto_front(trees: Iterable[Tree], scorer: Scorer, cost: Callable[[Tree], float]) -> list[Tree]:
    """From the cheapest up, each tree that is better than all the cheaper ones."""
    front: list[Tree] = []
    for tree in sorted(trees, key=lambda tree: (cost(tree), -scorer(tree), shape(tree).size)):
        if not front or scorer(tree) > scorer(front[-1]):
            front.append(tree)
    return front


def _is_readable(tree: Tree) -> bool:
    size, depth, _ = shape(tree)
    return size <= MAX_EVOLVED_SIZE and depth <= MAX_EVOLVED_DEPTH


def _survivors(trees: list[Tree], scorer: Scorer, count: int) -> list[_Individual]:
    # With two objectives one sweep finds all the fronts; DEAP's general sort would take longer than scoring.
    by_size = sorted((shape(tree).size, -scorer(tree), index, tree) for index, tree in enumerate(dict.fromkeys(trees)))
    best_of_front: list[float] = []
    ranked = []
    niches = set()
    for size, loss, index, tree in by_size:
        # Retuned copies of one tree would soon crowd out every other idea.
        niche = (size, shape(tree).leaves, getattr(tree, "operator", None))
        if niche in niches:
            continue
        niches.add(niche)
        front = bisect_right(best_of_front, loss)
        best_of_front[front : front + 1] = [loss]
        ranked.append((front, loss, index, tree))
    survivors = []
    for front, loss, _, tree in sorted(ranked)[:count]:
        survivors.append(_Individual(tree))
        survivors[-1].fitness.values = (front, -loss)
    return survivors
