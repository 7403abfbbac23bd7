"""Optuna proposes a round of trials, the workers train them, and only the best go on to more folds.

One process asks and tells, so no two workers repeat a trial, and their number has no say in the result.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from foldwise.cohort import FoldwiseError, InputError, seed_of
from foldwise.evaluation import Calibration, score
from foldwise.training.members import MemberStore, check_recipes
from foldwise.training.settings import Recipe
from foldwise.training.trials import Bench, Pool, Trial
from foldwise.training.tuning.settings import TuneSettings
from foldwise.training.tuning.space import Space

REDUCTION = 3
RANDOM_FIRST = 8
MAX_PROPOSALS = 200


@dataclass(eq=False)
class Asked(Trial):
    handle: optuna.Trial

    @property
    def has_diverged(self) -> bool:
        return not all(probabilities.any() for probabilities in self.by_fold)


@dataclass(frozen=True)
class Tuned:
    winners: list[Recipe]
    """The best trial, and then those that add most to it."""
    trials: list[dict[str, Any]]
    importances: dict[str, float]


def calibrated_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The ensemble is calibrated in the end, so a trial is not blamed for mere timidity or overconfidence."""
    return score("log_loss", labels, Calibration.fit(labels, probabilities).apply(probabilities))


def tune_recipe(store: MemberStore, space: Space, settings: TuneSettings, pool: Pool) -> Tuned:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        tuning = _Tuning(Bench(store, pool, calibrated_loss), space, settings)
        identity = settings.model_dump(exclude={"minutes", "trials", "winners"}), space.template
        for count in tuning.bench.rounds("Tuning", identity, settings.trials, settings.minutes, settings.parallel):
            if not tuning.try_round(count):
                break
        return tuning.finish()
    finally:
        optuna.logging.set_verbosity(verbosity)


class _Tuning:
    def __init__(self, bench: Bench, space: Space, settings: TuneSettings) -> None:
        self.bench, self.space, self.settings = bench, space, settings
        self.trials: list[Asked] = []
        self.random = optuna.samplers.RandomSampler(seed_of(bench.store.seed, "random"))
        self.sampler: optuna.samplers.BaseSampler = self.random
        if settings.sampler == "tpe":
            self.sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_FIRST, seed=bench.store.seed, constant_liar=True
            )
        pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=REDUCTION)
        self.study = optuna.create_study(direction="minimize", pruner=pruner)
        self.study.enqueue_trial(space.start())

    def try_round(self, count: int) -> bool:
        """False once the space has nothing new."""
        first, folds = len(self.trials), len(self.bench.folds)
        while len(self.trials) < first + count and (trial := self._propose()):
            self.trials.append(trial)
        alive = self.trials[first:]
        rungs = [REDUCTION**power for power in range(folds) if REDUCTION**power < folds and self.settings.prune]
        for reached in (*rungs, folds):
            self.bench.train(alive, reached)
            losses = {trial: self.bench.loss([trial], reached) for trial in alive}
            # The pruner compares a trial with those that it has been asked about, so the best come first.
            for trial in sorted(alive, key=losses.__getitem__):
                trial.handle.report(losses[trial], reached)
                # The starting recipe runs to the end, since it is what the others must beat.
                is_weak = reached < folds and trial.handle.should_prune() and trial.recipe != self.space.template
                if is_weak or trial.has_diverged:
                    self.study.tell(trial.handle, state=TrialState.PRUNED)
                    alive.remove(trial)
                elif reached == folds:
                    self.study.tell(trial.handle, losses[trial])
        return len(self.trials) == first + count

    def finish(self) -> Tuned:
        sound = [trial for trial in self.trials if not trial.has_diverged]
        if not (winners := self.bench.best_team(sound, self.settings.winners + 1)):
            raise FoldwiseError("No trial finished without diverging. Lower the learning rates in tune.space.")
        described = [self._describe(number, trial, trial is winners[0]) for number, trial in enumerate(self.trials, 1)]
        return Tuned([winner.recipe for winner in winners], described, self._importances())

    def _propose(self) -> Asked | None:
        """Repeats and impossible mixtures of settings are passed over, by drawing at random instead."""
        known, cohort = {trial.recipe.name for trial in self.trials}, self.bench.store.cohort
        for attempt in range(MAX_PROPOSALS):
            self.study.sampler = self.random if attempt else self.sampler
            handle = self.study.ask(self.space.distributions)
            try:
                if (recipe := self.space.recipe(handle.params)).name not in known:
                    check_recipes([recipe], cohort.reader, len(cohort.classes))
                    return Asked(recipe, handle)
            except InputError:
                pass
            self.study.tell(handle, state=TrialState.FAIL)
        return None

    def _describe(self, number: int, trial: Asked, is_best: bool) -> dict[str, Any]:
        folds = len(trial.by_fold)
        fate = "best" if is_best else "finished" if folds == len(self.bench.folds) else "pruned"
        losses = [self.bench.loss([trial], reached) for reached in range(1, folds + 1)]
        return {
            **{"trial": number, "name": trial.recipe.name, "fate": "diverged" if trial.has_diverged else fate},
            **{
                "folds": folds,
                "loss": losses[-1],
                "roc_auc": score("roc_auc", *self.bench.out_of_fold([trial], folds)),
            },
            **{"losses": losses, "settings": self.space.values(trial.recipe)},
        }

    def _importances(self) -> dict[str, float]:
        """On the first fold, which every trial has. The few that finish would tell little."""
        first_folds, spread = optuna.create_study(), self.space.distributions
        for trial in self.trials:
            loss = self.bench.loss([trial], 1)
            first_folds.add_trial(optuna.create_trial(params=trial.handle.params, distributions=spread, value=loss))
        if len({trial.value for trial in first_folds.trials}) < 3:
            return {}
        return {key: float(share) for key, share in optuna.importance.get_param_importances(first_folds).items()}
