"""Choose a tree by how well the whole search does on groups that it never saw.

The fittest tree overfits its rows. So the search is repeated on folds of the groups, and an evolved
tree is taken only if it clearly beats the best blend there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from foldwise.cohort import Advance, InputError, deal_all_classes, unobserved
from foldwise.ensembles.fusion.blend import SHRINKAGES, RankedPairs, mix_blends, tuned_blends
from foldwise.ensembles.fusion.evolution import MAX_EVOLVED_SIZE, Budget, Evolution, evolve, pareto_front
from foldwise.ensembles.fusion.fitness import Scorer, as_metric
from foldwise.ensembles.fusion.founders import greedy_mean, paired_rules
from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.ensembles.fusion.tree import Tree, by_class, by_row, formula, node, shape
from foldwise.ensembles.settings import FusionSettings
from foldwise.evaluation import Calibration

FOLDS = 5
SIZES = (1, 3, 5, 7, 9, 13, MAX_EVOLVED_SIZE)
LAG_PENALTY = 2.0
"""A shrinkage's share falls by e to this power for each standard error that it lags the best."""
CLEAR_GAIN = 3.0
"""Standard errors by which an evolved tree must lead. It is high because several sizes get a try."""


@dataclass(frozen=True)
class Selection:
    tree: Tree
    reason: str
    history: list[tuple[float, float]]
    front: list[tuple[float, float, Tree]]
    """Cost, quality on the fitted rows, and tree."""
    population: list[Tree]

    def describe_front(self, names: Sequence[str]) -> list[dict[str, Any]]:
        return [
            {"cost": cost, "quality": quality, "formula": formula(tree, names)} for cost, quality, tree in self.front
        ]


@dataclass(frozen=True)
class _Candidates:
    evolution: Evolution
    blends: list[Tree]
    by_size: list[Tree]


def fit_fusion(
    probabilities: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    names: Sequence[str],
    classes: Sequence[str],
    costs: list[float],
    settings: FusionSettings,
    seed: int,
    advance: Advance = unobserved,
) -> tuple[Fusion, Selection]:
    """Select a tree and calibrate it, where every row is a sample."""
    selection = select_tree(probabilities, labels, groups, costs, settings, seed, advance)
    fusion = Fusion.of(selection.tree, names, classes)
    leaves = [probabilities[:, names.index(leaf)] for leaf in fusion.leaves]
    return fusion.fitted(labels, fusion.uncalibrated(leaves)), selection


def select_tree(
    probabilities: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    costs: list[float],
    settings: FusionSettings,
    seed: int,
    advance: Advance = unobserved,
) -> Selection:
    """`probabilities` are rows x leaves x classes, none of them for a member's own training rows."""
    budget = Budget(costs, settings.budget or np.inf)
    scorer = Scorer(probabilities, labels, settings.fitness)
    median = node("median", range(len(costs)))
    if budget.limit < (least := sum(costs) if settings.method == "median" else min(costs)):
        raise InputError(f"A budget of {budget.limit:g} allows no tree. Raise it to at least {least:.3g}.")
    if settings.method == "median":
        tree, reason, evolution = median, "The median was asked for.", Evolution([median], [])
    elif settings.method == "paper":
        evolution = evolve(scorer, [], budget, settings, seed)
        tree, reason = max(evolution.population, key=scorer), "The fittest tree, as in the ECG paper."
    else:
        held_out = _cross_validate(probabilities, labels, groups, budget, settings, seed, advance)
        candidates = _candidates(scorer, budget, settings, seed)
        evolution = candidates.evolution
        tree, reason = _choose(candidates, held_out)
    advance(1, 1)
    scorer(tree)
    front = pareto_front(filter(budget.allows, list(scorer.scores)), scorer, budget.cost)
    return Selection(
        tree,
        reason,
        [(as_metric(settings.fitness, a), as_metric(settings.fitness, b)) for a, b in evolution.history],
        [(budget.cost(best), as_metric(settings.fitness, scorer(best)), best) for best in front],
        evolution.population,
    )


def _candidates(scorer: Scorer, budget: Budget, settings: FusionSettings, seed: int) -> _Candidates:
    everything = node("mean", range(len(scorer.leaves)))
    greedy = greedy_mean(scorer, budget)
    blends = tuned_blends(scorer, sorted(shape(everything if budget.allows(everything) else greedy).leaves))
    evolution = evolve(scorer, [everything, greedy, *blends, *paired_rules(scorer)], budget, settings, seed)
    front = pareto_front(evolution.population, scorer, lambda tree: shape(tree).size)
    return _Candidates(evolution, blends, [[t for t in front if shape(t).size <= size][-1] for size in SIZES])


def _cross_validate(
    probabilities: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    budget: Budget,
    settings: FusionSettings,
    seed: int,
    advance: Advance,
) -> np.ndarray | None:
    """(Steady score, fitness) x candidates x folds, on left-out groups; none if there are too few groups."""
    rows, classes = pd.DataFrame({"label": labels, "group": groups}), range(probabilities.shape[2])
    attempts = (deal_all_classes(rows, range(count), classes, seed) for count in range(FOLDS, 1, -1))
    if (dealt := next((attempt for attempt in attempts if attempt is not None), None)) is None:
        return None
    folds = dealt.to_numpy()
    scores = []
    for fold in range(folds.max() + 1):
        advance(fold, folds.max() + 2)
        seen, unseen = (Scorer(probabilities[m], labels[m], settings.fitness) for m in (folds != fold, folds == fold))
        candidates, pairs = _candidates(seen, budget, settings, seed + fold + 1), RankedPairs(unseen)
        scores.append([_score(tree, seen, unseen, pairs, settings) for tree in candidates.blends + candidates.by_size])
    return np.array(scores).T


def _score(tree: Tree, seen: Scorer, unseen: Scorer, pairs: RankedPairs, settings: FusionSettings) -> list[float]:
    fused = unseen.fused(tree)
    if settings.fitness != "log_loss":
        return [pairs.smooth_auc(fused), unseen.judge(fused)]
    # The chosen tree will be calibrated, so a poor scale alone must not count against it.
    calibration = Calibration.fit(seen.labels, by_row(seen.fused(tree)))
    return [unseen.judge(by_class(calibration.apply(by_row(fused))))] * 2


def _choose(candidates: _Candidates, held_out: np.ndarray | None) -> tuple[Tree, str]:
    if held_out is None:
        return candidates.blends[-1], "Too few groups to test any tuning on, so the weights are equal."
    steady, fitness = held_out
    blends, evolved = slice(len(SHRINKAGES)), fitness[len(SHRINKAGES) :]
    leader = steady[steady[blends].mean(axis=1).argmax()]
    # Picking the one best shrinkage would follow the folds' noise, so its near rivals get a say.
    lags = [lag / (error + 1e-9) for lag, error in (_mean_and_error(leader - each) for each in steady[blends])]
    shares = softmax(-LAG_PENALTY * np.array(lags))
    best = evolved[evolved.mean(axis=1).argmax()]
    gain, error = _mean_and_error(best - shares @ fitness[blends])
    if gain <= CLEAR_GAIN * error + 1e-4:
        blend = mix_blends(candidates.blends, shares.tolist())
        return blend, "On left-out groups no evolved tree was clearly better than this blend."
    shortfalls = [_mean_and_error(best - scores) for scores in evolved]
    smallest = next(index for index, (loss, error) in enumerate(shortfalls) if loss <= min(error, gain / 4))
    return candidates.by_size[smallest], f"On left-out groups evolved trees beat the best blend by {gain:.3f}."


def _mean_and_error(differences: np.ndarray) -> tuple[float, float]:
    return float(differences.mean()), float(differences.std(ddof=1) / len(differences) ** 0.5)
