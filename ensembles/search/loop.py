"""Try architectures on the folds alone, and pick those that make the best ensemble together.

A candidate is an ordinary recipe, so its members are kept on disk. Running the search again replays it
from them, and the winners' members need no second training.
"""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from foldwise.cohort.errors import InputError
from foldwise.cohort.storage import key_of, read_json, seed_of, write_json
from foldwise.ensembles.fusion.fusion import pool_items
from foldwise.ensembles.search.strategies import STRATEGIES, Scored
from foldwise.ensembles.seeding import seeded
from foldwise.ensembles.settings import Pooling, SearchSettings
from foldwise.evaluation.metrics import score
from foldwise.training.executor import Runner
from foldwise.training.gcn.choices import GcnChoices
from foldwise.training.members import MemberStore
from foldwise.training.networks import as_inputs, build_network
from foldwise.training.settings import Recipe

ROUND = 2
"""Candidates proposed together. It is fixed, so that the number of workers has no say in the result."""
SURVIVING_SHARE = 0.35
MAX_PROPOSALS = 3000


@dataclass(eq=False)
class Candidate:
    recipe: Recipe
    choices: GcnChoices
    mflops: float
    by_fold: list[np.ndarray] = field(default_factory=list)
    """Out-of-fold probabilities of the recordings, for as many folds as it lasted."""


@dataclass(frozen=True)
class Found:
    winners: tuple[Recipe, ...]
    candidates: list[dict[str, Any]]


def search_architectures(
    store: MemberStore, template: Recipe, settings: SearchSettings, pooling: Pooling, work: Path
) -> Found:
    """Every candidate is trained as `template` is."""
    advance = store.runner.progress("Searching architectures")
    search = Search(replace(store, runner=Runner(store.runner.executor)), template, settings, pooling)
    seen = store.cohort.rows(*store.cohort.folds)
    identity = (
        settings.model_dump(exclude={"minutes", "candidates"}),
        template,
        store.seed,
        store.cohort.content_key(seen),
    )
    clock = work / "searches" / f"{key_of(identity)}.json"
    spent = read_json(clock) if clock.exists() else {"candidates": 0, "minutes": 0.0}
    while (tried := len(search.candidates)) < settings.candidates:
        is_replay = tried < spent["candidates"]
        if settings.minutes and not is_replay and spent["minutes"] >= settings.minutes:
            break
        started = time.monotonic()
        search.try_round(min(ROUND, settings.candidates - tried))
        if not is_replay:
            spent = {
                "candidates": len(search.candidates),
                "minutes": spent["minutes"] + (time.monotonic() - started) / 60,
            }
            write_json(clock, spent)
        advance(len(search.candidates), settings.candidates)
    advance(1, 1)
    return search.finish()


class Search:
    def __init__(self, store: MemberStore, template: Recipe, settings: SearchSettings, pooling: Pooling) -> None:
        self.store, self.template, self.settings, self.pooling = store, template, settings, pooling
        self.folds = store.cohort.folds
        self.labels = [store.cohort.labels(store.cohort.rows(fold)) for fold in self.folds]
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

    def winners(self) -> list[Candidate]:
        """Greedily, the finished candidates whose average has the lowest log loss."""
        remaining = [candidate for candidate in self.candidates if len(candidate.by_fold) == len(self.folds)]
        chosen: list[Candidate] = []
        while remaining and len(chosen) < self.settings.winners:
            chosen.append(min(remaining, key=lambda candidate: self._loss([*chosen, candidate], len(self.folds))))
            remaining.remove(chosen[-1])
        return chosen

    def finish(self) -> Found:
        # A short search can end with fewer finished candidates than there are places.
        stopped = [candidate for candidate in self.candidates if len(candidate.by_fold) < len(self.folds)]
        open_places = self.settings.winners - len(self.winners())
        self._train(sorted(stopped, key=lambda candidate: self._merit(candidate, 1))[:open_places], len(self.folds))
        winners = self.winners()
        described = [
            {
                "name": candidate.recipe.name,
                "choices": candidate.choices.model_dump(),
                "mflops": candidate.mflops,
                "folds": (folds := len(candidate.by_fold)),
                "log_loss": self._loss([candidate], folds),
                "ensemble_log_loss": self._loss(self._team(candidate, winners), folds),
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
        return self._loss([candidate], folds) + self._loss(self._team(candidate, self._leaders), folds)

    def _team(self, candidate: Candidate, winners: list[Candidate]) -> list[Candidate]:
        return [
            *[winner for winner in winners if winner is not candidate][: self.settings.winners - 1],
            candidate,
        ]

    def _loss(self, team: list[Candidate], folds: int) -> float:
        average = np.mean([np.concatenate(candidate.by_fold[:folds]) for candidate in team], axis=0)
        return score("log_loss", np.concatenate(self.labels[:folds]), average)

    def _train(self, candidates: list[Candidate], folds: int) -> None:
        cohort = self.store.cohort
        planned = [(c, m) for c in candidates for m in self.store.plan(c.recipe, self.folds[len(c.by_fold) : folds])]
        requests = [(member, cohort.rows(str(member.left_out))) for _, member in planned]
        self.store.train([member for member, _ in requests])
        for (candidate, _), (_, rows), items in zip(planned, requests, self.store.predict(requests, ""), strict=True):
            # A diverged member counts as sure of the wrong class, and so drops out.
            candidate.by_fold.append(np.nan_to_num(pool_items(items, cohort.item_counts(rows), self.pooling)))
        self._leaders = self.winners()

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
