"""Tune one recipe of a study on its folds, and write study files with what was found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.cohort import InputError, Problems, key_of, read_json, suggest, write_json, write_table
from foldwise.ensembles import pool_items
from foldwise.mlflow import DESCRIPTION_TAG, RunRecord, explaining_failure, log_run
from foldwise.pipeline.entry import Where, opened_study
from foldwise.pipeline.folder import RESULTS, TUNING
from foldwise.pipeline.tracking import without_paths
from foldwise.study import Study, load_study
from foldwise.study.loading import write_study_file
from foldwise.training import (
    MemberStore,
    Progress,
    Recipe,
    Space,
    Tuned,
    check_recipes,
    draw_history,
    draw_importances,
    no_progress,
    started_runner,
    tune_recipe,
    usual_space,
)

BEST, ENSEMBLE = "best.yaml", "ensemble.yaml"


@dataclass(frozen=True)
class Tuning:
    folder: Path
    results: dict[str, Any]
    """The content of `tuning/results.json`."""

    @property
    def trials(self) -> pd.DataFrame:
        return _table(self.results["trials"])

    @property
    def best(self) -> Path:
        """The study, with the best trial in the place of the recipe that was tuned."""
        return self.folder / BEST

    @property
    def ensemble(self) -> Path:
        """The study, with the best differing trials beside all its recipes."""
        return self.folder / ENSEMBLE


def tune(
    study_or_data: Where,
    out: Where | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
) -> Tuning:
    """Search a recipe's settings with Optuna, on the folds alone. The outputs go to `tuning/` in the study folder."""
    problems = Problems()
    study = load_study(Path(study_or_data), preset, settings, problems)
    names = [recipe.name for recipe in study.recipes]
    if study.tune.recipe not in (None, *names):
        problems.append(
            f"tune.recipe: there is no recipe '{study.tune.recipe}'. {suggest(str(study.tune.recipe), names)}"
        )
    if study.split.outer_folds:
        problems.append("With split.outer_folds every group is tested, so tuning would see test rows. Drop it.")
    with opened_study(study, out, problems, progress) as (folder, cohort):
        template = study.recipes[names.index(study.tune.recipe or names[0])]
        space = Space(template, study.tune.space) if study.tune.space else usual_space(template, cohort.reader.kind)
        try:
            check_recipes(space.examples, cohort.reader, len(cohort.classes))
        except InputError as error:
            raise InputError(*(f"tune.space: {problem}" for problem in error.problems)) from error
        with started_runner(study.compute, folder.scratch, progress) as runner:
            store = MemberStore(cohort, folder.work / "members", folder.scratch, study.compute, study.seed, runner)
            tuned = tune_recipe(store, space, study.tune, partial(pool_items, pooling=study.fusion.pooling))
        key = key_of(tuned.trials, tuned.winners, study.model_dump(exclude={"compute"}))
        target = folder.keeping_earlier(TUNING, key)
        # The user may have edited the study files of a finished tuning.
        is_finished = (target / RESULTS).exists()
        results = read_json(target / RESULTS) if is_finished else _write(target, key, study, template, tuned)
        with explaining_failure(f"The tuning is finished and safe in {target}"):
            write_json(target / RESULTS, results | {"run_id": _track(target, study, results)})
    return Tuning(target, read_json(target / RESULTS))


def _write(folder: Path, key: str, study: Study, template: Recipe, tuned: Tuned) -> dict[str, Any]:
    replaced = [tuned.winners[0] if recipe is template else recipe for recipe in study.recipes]
    joining = [winner for winner in tuned.winners if winner not in study.recipes][: study.tune.winners]
    for name, recipes in ((BEST, replaced), (ENSEMBLE, [*study.recipes, *joining])):
        tune = study.tune.model_copy(update={"recipe": None})
        write_study_file(
            folder / name, study.model_copy(update={"recipes": tuple(dict.fromkeys(recipes)), "tune": tune})
        )
    write_table(folder / "trials.csv", _table(tuned.trials))
    draw_history(folder / "history.png", tuned.trials)
    if tuned.importances:
        draw_importances(folder / "importance.png", tuned.importances)
    results: dict[str, Any] = {
        "key": key,
        "recipe": template.name,
        "finding": _finding(tuned.trials, template.name),
        "run_id": None,
    }
    results |= {
        "joining": [recipe.name for recipe in joining],
        "importances": tuned.importances,
        "trials": tuned.trials,
    }
    write_json(folder / RESULTS, results)
    return results


def _finding(trials: Sequence[Mapping[str, Any]], start: str) -> str:
    best = next(trial for trial in trials if trial["fate"] == "best")
    scores = f"calibrated log loss {best['loss']:.3f} and ROC-AUC {best['roc_auc']:.3f} out of fold"
    if best["name"] == start:
        return f"None of {len(trials)} trials beat the recipe '{start}' as it was, with {scores}."
    before = [f", against {t['loss']:.3f} and {t['roc_auc']:.3f} for '{start}'" for t in trials if t["name"] == start]
    return f"The best of {len(trials)} trials has {scores}{''.join(before)}. Being chosen there flatters it."


def _table(trials: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(trials)
    return table.drop(columns=["losses", "settings"]).join(pd.DataFrame(list(table["settings"])))


def _track(folder: Path, study: Study, results: dict[str, Any]) -> str:
    trials, children = results["trials"], []
    for trial in trials:
        metrics = {key: trial[key] for key in ("folds", "loss", "roc_auc")} | {"loss_by_folds": trial["losses"]}
        tags = {"kind": "trial", "fate": trial["fate"]}
        children.append(RunRecord(f"trial {trial['trial']}", without_paths(trial["settings"]), metrics, tags))
    best = next(trial for trial in trials if trial["fate"] == "best")
    params = {"tune": study.tune.model_dump(exclude={"space"}) | {"recipe": results["recipe"]}}
    metrics = {"best": {key: best[key] for key in ("loss", "roc_auc")}, "importance": results["importances"]}
    metrics["first_fold_loss"] = [trial["losses"][0] for trial in trials]
    tags = {"kind": "tuning", DESCRIPTION_TAG: results["finding"]}
    record = RunRecord(f"{study.name} tuning", params | {"best": without_paths(best["settings"])}, metrics, tags)
    return log_run(study.name, record, sorted(folder.glob("*.png")), results["key"], children)
