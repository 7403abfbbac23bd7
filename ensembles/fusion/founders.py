"""Trees that are built, not evolved, to give the evolution a good start."""

from heapq import nlargest
from itertools import combinations

import numpy as np

from foldwise.ensembles.fusion.evolution import Budget
from foldwise.ensembles.fusion.fitness import Scorer
from foldwise.ensembles.fusion.tree import Node, Tree, node

GREEDY_ROUNDS = 20
PAIRED_LEAVES = 32
KEPT_PAIRS = 6


def greedy_mean(scorer: Scorer, budget: Budget) -> Tree:
    """Caruana's selection: again and again, add the leaf that helps the average most."""
    chosen: list[Tree] = []
    total = np.zeros_like(scorer.leaves[0])
    averages = []
    for count in range(1, GREEDY_ROUNDS + 1):
        leaves = range(len(scorer.leaves))
        affordable = [leaf for leaf in leaves if budget.allows(node("max", [*chosen, leaf]))]
        best = max(affordable, key=lambda leaf: scorer.judge((total + scorer.leaves[leaf]) / count))
        chosen.append(best)
        total += scorer.leaves[best]
        averages.append(node("mean", chosen))
    return max(averages, key=scorer)


def paired_rules(scorer: Scorer) -> list[Tree]:
    """The best "and" and "or" of two leaves, and of two such rules. Averages hide these from evolution."""
    leaves = sorted(nlargest(PAIRED_LEAVES, range(len(scorer.leaves)), key=scorer))
    rules = [Node(operator, pair) for pair in combinations(leaves, 2) for operator in ("min", "max")]
    fittest = nlargest(KEPT_PAIRS, rules, key=scorer)
    least_linear = nlargest(KEPT_PAIRS, rules, key=lambda rule: scorer(rule) - scorer(Node("mean", rule.children)))
    kept = list(dict.fromkeys(fittest + least_linear))
    joined = [node(operator, pair) for pair in combinations(kept, 2) for operator in ("min", "max", "mean")]
    return [*kept, *nlargest(KEPT_PAIRS, joined, key=scorer)]
