"""Try architectures on the folds alone, and pick those that make the best ensemble together."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from foldwise.cohort import InputError, key_of, seed_of
from foldwise.ensembles.fusion.fusion import pool_items
from foldwise.ensembles.search.strategies import STRATEGIES, Scored
from foldwise.ensembles.seeding import seeded
from foldwise.ensembles.settings import Pooling, SearchSettings
from foldwise.evaluation import score
from foldwise.training import Bench, GcnChoices, MemberStore, Recipe, Trial, as_inputs, build_network

ROUND = 2
"""Candidates proposed together. It is fixed, so that the number of workers has no say in the result."""
SURVIVING_SHARE = 0.35
MAX_PROPOSALS = 3000


@dataclass(eq=False)
class Candidate(Trial):
    choices: GcnChoices
    mflops: float


@dataclass(frozen=True)
class Found:
    winners: tuple[Recipe, ...]
    candidates: list[dict[str, Any]]


def search_architectures(store: MemberStore, template: Recipe, settings: SearchSettings, pooling: Pooling) -> Found:
    """Every candidate is trained as `template` is."""
    bench = Bench(store, partial(pool_items, pooling=pooling), partial(score, "log_loss"))
    search = Search(bench, template, settings)
    identity = (settings.model_dump(exclude={"minutes", "candidates"}), template)
    for count in bench.rounds("Searching architectures", identity, settings.candidates, settings.minutes, ROUND):
        search.try_round(count)
    return search.finish()


class Search:
    def __init__(self, bench: Bench, template: Recipe, settings: SearchSettings) -> None:
        self.bench, self.template, self.settings = bench, template, settings
        self.store, self.folds = bench.store, bench.folds
        self.candidates: list[Candidate] = []
        self._leaders: list[Candidate] = []

    def try_round(self, count: int) -> None:
        """Train new candidates on one fold, and only the promising ones on the rest."""
        scored, fresh = self._scored(), []
        with seeded(seed_of(self.store.seed, len(self.candidates))):
            for _ in range(count):
                fresh.append(self._propose(scored))
                self.candidates.append(fresh[-1])
        self._train(fresh, 1)
        losses = {candidate: self._merit(candidate, 1) for candidate in self.candidates}
        bar = np.quantile(list(losses.values()), SURVIVING_SHARE)
        self._train([candidate for candidate in fresh if losses[candidate] <= bar], len(self.folds))

    def finish(self) -> Found:
        # A short search can end with fewer finished candidates than there are places.
        stopped = [candidate for candidate in self.candidates if len(candidate.by_fold) < len(self.folds)]
        open_places = self.settings.winners - len(self._leaders)
        self._train(sorted(stopped, key=lambda candidate: self._merit(candidate, 1))[:open_places], len(self.folds))
        winners = self._leaders
        described = [
            {
                "name": candidate.recipe.name,
                "choices": candidate.choices.model_dump(),
                "mflops": candidate.mflops,
                "folds": (folds := len(candidate.by_fold)),
                "log_loss": self.bench.loss([candidate], folds),
                "ensemble_log_loss": self.bench.loss(self._team(candidate, winners), folds),
                "fate": "winner"
                if candidate in winners
                else "finished"
                if folds == len(self.folds)
                else "stopped early",
            }
            for candidate in self.candidates
        ]
        return Found(tuple(winner.recipe for winner in winners), described)

    def _scored(self) -> Scored:
        """Ranks as losses: finished candidates by all the folds, then stopped ones by the first."""
        ranked = sorted(self.candidates, key=lambda each: (-len(each.by_fold), self._merit(each, len(each.by_fold))))
        return [(candidate.choices, float(ranked.index(candidate))) for candidate in self.candidates]

    def _merit(self, candidate: Candidate, folds: int) -> float:
        """Its own log loss plus that of the ensemble which it would join."""
        return self.bench.loss([candidate], folds) + self.bench.loss(self._team(candidate, self._leaders), folds)

    def _team(self, candidate: Candidate, winners: list[Candidate]) -> list[Candidate]:
        return [
            *[winner for winner in winners if winner is not candidate][: self.settings.winners - 1],
            candidate,
        ]

    def _train(self, candidates: list[Candidate], folds: int) -> None:
        self.bench.train(candidates, folds)
        self._leaders = self.bench.best_team(self.candidates, self.settings.winners)

    def _propose(self, scored: Scored) -> Candidate:
        known = {candidate.choices for candidate in self.candidates}
        cohort, limit = self.store.cohort, self.settings.max_mflops or np.inf
        for _ in range(MAX_PROPOSALS):
            choices = STRATEGIES[self.settings.strategy].propose(scored)
            if choices in known:
                continue
            recipe = self.template.model_copy(update={"name": f"gcn-{key_of(choices)[:6]}", "architecture": choices})
            network = build_network(recipe, cohort.reader, len(cohort.classes)).eval()
            with torch.no_grad(), FlopCounterMode(display=False) as counter:
                network(as_inputs(cohort.items.open()[:1]))
            if (mflops := counter.get_total_flops() / 1e6) <= limit:
                return Candidate(recipe, choices, mflops)
            known.add(choices)
        raise InputError(f"No new architecture was found within search.max_mflops={limit:g}. Raise it.")
