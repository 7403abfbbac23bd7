"""Ways to propose the next architecture. They draw from the `random` module, as DEAP does."""

import math
import random
from abc import ABC, abstractmethod

from deap import base, tools

from foldwise.training import ALTERNATIVES, GcnChoices

Scored = list[tuple[GcnChoices, float]]
"""Architectures in the order tried, each with a loss."""

_SIZES = [len(alternatives) for alternatives in ALTERNATIVES.values()]


def decode(genes: list[int]) -> GcnChoices:
    return GcnChoices(**{name: ALTERNATIVES[name][gene] for name, gene in zip(ALTERNATIVES, genes, strict=True)})


def encode(choices: GcnChoices) -> list[int]:
    return [alternatives.index(getattr(choices, name)) for name, alternatives in ALTERNATIVES.items()]


def sample() -> GcnChoices:
    return decode([random.randrange(size) for size in _SIZES])


class Strategy(ABC):
    @abstractmethod
    def propose(self, tried: Scored) -> GcnChoices: ...


class RandomSearch(Strategy):
    def propose(self, tried: Scored) -> GcnChoices:
        return sample()


class _Loss(base.Fitness):
    weights = (-1.0,)


class _Genome(list[int]):
    def __init__(self, choices: GcnChoices, loss: float) -> None:
        super().__init__(encode(choices))
        self.fitness = _Loss((loss,))


class EvolvedSearch(Strategy):
    """A steady-state genetic algorithm: the best so far breed by uniform crossover and mutation."""

    FOUNDERS = 6
    PARENTS = 4
    MUTATION_RATE = 0.12

    def propose(self, tried: Scored) -> GcnChoices:
        if len(tried) < self.FOUNDERS:
            return sample()
        parents = tools.selBest([_Genome(*each) for each in tried], self.PARENTS)
        first, second = (list(parent) for parent in tools.selTournament(parents, 2, tournsize=2))
        child, _ = tools.cxUniform(first, second, 0.5)
        return decode(tools.mutUniformInt(child, 0, [size - 1 for size in _SIZES], self.MUTATION_RATE)[0])


class KBestSearch(Strategy):
    """The infant paper's search: each alternative is drawn by the ranks of the best architectures that use it."""

    KEPT = 5
    TEMPERATURES = (10, 7, 4, 1)
    FAILURES_A_STEP = 5

    def propose(self, tried: Scored) -> GcnChoices:
        if len(tried) < self.KEPT:
            return sample()
        worst_first = [encode(choices) for choices, _ in sorted(tried, key=lambda each: -each[1])[-self.KEPT :]]
        temperature, genes = self.temperature([loss for _, loss in tried]), []
        for place, size in enumerate(_SIZES):
            scores = [sum(r for r, kept in enumerate(worst_first, 1) if kept[place] == gene) for gene in range(size)]
            genes += random.choices(range(size), [math.exp(score / temperature) for score in scores])
        return decode(genes)

    def temperature(self, losses: list[float]) -> int:
        """It steps down whenever five candidates in a row fail to join the best."""
        steps = failures = 0
        for index in range(self.KEPT, len(losses)):
            failures = 0 if losses[index] < sorted(losses[:index])[self.KEPT - 1] else failures + 1
            if failures == self.FAILURES_A_STEP:
                steps, failures = steps + 1, 0
        return self.TEMPERATURES[min(steps, len(self.TEMPERATURES) - 1)]


STRATEGIES: dict[str, Strategy] = {
    "evolved": EvolvedSearch(),
    "k_best": KBestSearch(),
    "random": RandomSearch(),
}
