"""Try recipes fold by fold, for tuning and for the architecture search. Neither sees validation or test rows.

A trial is an ordinary recipe, so its members are kept on disk. Running again replays the trials from them, and a
winner's members need no second training.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from foldwise.cohort import key_of, read_json, write_json
from foldwise.training.executor import no_progress
from foldwise.training.members import MemberStore
from foldwise.training.settings import Recipe

Pool = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the items' probabilities, and how many items each sample has, to the samples'."""
Loss = Callable[[np.ndarray, np.ndarray], float]


@dataclass(eq=False)
class Trial:
    recipe: Recipe
    by_fold: list[np.ndarray] = field(default_factory=list, kw_only=True)
    """Out-of-fold probabilities of the samples, for as many folds as it lasted."""


Tried = TypeVar("Tried", bound=Trial)


class Bench:
    def __init__(self, store: MemberStore, pool: Pool, loss: Loss) -> None:
        self.progress, self.pool, self._loss = store.runner.progress, pool, loss
        self.store, self.folds = replace(store, runner=store.runner.reporting(no_progress)), store.cohort.folds
        self.labels = [store.cohort.labels(store.cohort.rows(fold)) for fold in self.folds]

    def rounds(self, stage: str, identity: Any, total: int, minutes: float | None, size: int) -> Iterator[int]:
        """The size of each round that the budget allows. Rounds that are replayed were paid for the first time."""
        advance, cohort, store = self.progress(stage), self.store.cohort, self.store
        seen = cohort.rows(*self.folds)
        key = key_of(identity, store.seed, cohort.content_key(seen), self.labels)
        clock: Path = store.folder.with_name("searches") / f"{key}.json"
        spent = read_json(clock) if clock.exists() else {"candidates": 0, "minutes": 0.0}
        for tried in range(0, total, size):
            is_new, count = tried >= spent["candidates"], min(size, total - tried)
            if is_new and minutes and spent["minutes"] >= minutes:
                break
            advance(round(100 * min(0.99, max(tried / total, is_new * spent["minutes"] / (minutes or np.inf)))), 100)
            started = time.monotonic()
            yield count
            if is_new:
                spent = {"candidates": tried + count, "minutes": spent["minutes"] + (time.monotonic() - started) / 60}
                write_json(clock, spent)
        advance(100, 100)

    def train(self, trials: Sequence[Trial], folds: int) -> None:
        """Up to so many folds."""
        cohort = self.store.cohort
        planned = [(t, m) for t in trials for m in self.store.plan(t.recipe, self.folds[len(t.by_fold) : folds])]
        requests = [(member, cohort.rows(str(member.left_out))) for _, member in planned]
        self.store.train([member for member, _ in requests])
        for (trial, _), (_, rows), items in zip(planned, requests, self.store.predict(requests, ""), strict=True):
            # A diverged member counts as sure of the wrong class, and so drops out.
            trial.by_fold.append(np.nan_to_num(self.pool(items, cohort.item_counts(rows))))

    def out_of_fold(self, team: Sequence[Trial], folds: int) -> tuple[np.ndarray, np.ndarray]:
        """The labels of the first folds, and the team's average probabilities."""
        average = np.mean([np.concatenate(trial.by_fold[:folds]) for trial in team], axis=0)
        return np.concatenate(self.labels[:folds]), average

    def loss(self, team: Sequence[Trial], folds: int) -> float:
        return self._loss(*self.out_of_fold(team, folds))

    def best_team(self, trials: Sequence[Tried], size: int) -> list[Tried]:
        """Greedily, the finished trials whose average has the lowest loss."""
        remaining = [trial for trial in trials if len(trial.by_fold) == len(self.folds)]
        chosen: list[Tried] = []
        while remaining and len(chosen) < size:
            chosen.append(min(remaining, key=lambda trial: self.loss([*chosen, trial], len(self.folds))))
            remaining.remove(chosen[-1])
        return chosen
