"""Audit an ensemble case by case, within a budget, keeping each finished case."""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.auditing.cases import Chosen, choose_cases
from foldwise.auditing.outputs import AUDIT, track_audit, write_audit
from foldwise.cohort.errors import InputError
from foldwise.cohort.manifest import read_samples
from foldwise.cohort.storage import key_of, read_json, seed_of, write_json
from foldwise.ensembles.ensemble import Ensemble
from foldwise.explain.audit.scoring import audited_ks, audited_methods, estimate_seconds, score_case
from foldwise.model import load
from foldwise.pipeline.entry import Where
from foldwise.pipeline.folder import RESULTS, claimed
from foldwise.pipeline.provenance import versions
from foldwise.pipeline.result import stored_samples
from foldwise.report.page import write_report
from foldwise.study.follow_up import ModelSettings, settings_for_model
from foldwise.training.executor import Progress, no_progress, started_runner

WHOLE = "ensemble"


@dataclass(frozen=True)
class Audit:
    folder: Path
    results: dict[str, Any]
    """The content of `audit/results.json`."""

    @property
    def recommended(self) -> str | None:
        """None if no method is shown to beat the random control."""
        return self.results["subjects"][WHOLE]["recommended"]

    @property
    def scores(self) -> pd.DataFrame:
        return self._table("scores")

    @property
    def tests(self) -> pd.DataFrame:
        return self._table("tests")

    def _table(self, key: str) -> pd.DataFrame:
        subjects = self.results["subjects"]
        return pd.DataFrame({"subject": name} | row for name in subjects for row in subjects[name][key])


def audit(
    model: Where,
    data: Where | None = None,
    out: Where | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    allow_import: bool = False,
    progress: Progress = no_progress,
    on_estimate: Callable[[float], None] = lambda minutes: None,
) -> Audit:
    """Score each explanation method against a random control, on the study's scored part or on `data`.

    `settings` override the study's, as in `{"audit.cases": 20}`. The outputs go to `audit/` in `out`.
    """
    study_folder = Path(model) if (Path(model) / RESULTS).exists() else None
    if not study_folder and not (data and out):
        raise InputError(f"{model} is not a finished study's folder, so the audit needs DATA and --out.")
    inherited = ("audit", "explain", "compute", *["data"] * (not data))
    chosen = settings_for_model(
        study_folder, settings or {}, ("audit", "explain", "compute", "data", "poses", "images"), inherited
    )
    ensemble = load(
        str(model),
        allow_import=allow_import,
        device=chosen.compute.own_device,
        poses=chosen.poses,
        images=chosen.images,
    )
    audited_methods(ensemble, chosen.audit)
    audited_ks(ensemble.blueprint.reader, chosen.audit, chosen.explain)
    samples = read_samples(Path(data), chosen.data) if data else stored_samples(Path(model), chosen.data)
    cases = choose_cases(ensemble, samples, chosen.audit)
    recipes = list(dict.fromkeys(member.recipe.name for member in ensemble.blueprint.members))
    with claimed(Path(out or model).resolve()) as folder:
        steps = [
            _Step.planned(ensemble, recipe, number, case, chosen, folder.work / "audits")
            for number, case in enumerate(cases)
            for recipe in [None, *recipes * chosen.audit.by_architecture]
        ]
        missing = [step for step in steps if not step.file.exists()]
        with started_runner(chosen.compute, folder.scratch, progress) as runner:
            if missing:
                costs = estimate_seconds(ensemble, cases[0].item, chosen.audit, chosen.explain)
                on_estimate(sum(costs[step.is_deep] / (len(recipes) if step.recipe else 1) for step in missing) / 60)
            # A download lies where a cluster's workers can't see it.
            shared = (
                ensemble.folder if study_folder else Path(shutil.copytree(ensemble.folder, folder.scratch / "ensemble"))
            )
            deadline = time.time() + 60 * chosen.audit.minutes
            jobs = [partial(step.take, shared, None if step is missing[0] else deadline) for step in missing]
            runner.run("Auditing cases", jobs)
        done = [
            {"subject": step.recipe or WHOLE, "case": step.number, "group": step.case.group, "path": step.case.path}
            | read_json(step.file)
            for step in steps
            if step.file.exists()
        ]
        key = key_of([step.file.name for step in steps if step.file.exists()], [case.group for case in cases])
        target = folder.keeping_earlier(AUDIT, key)
        results = write_audit(target, key, done, len(cases), chosen)
        if study_folder and study_folder.resolve() == folder.path:
            write_report(folder.path)
        track_audit(target, results, study_folder)
    return Audit(target, read_json(target / RESULTS))


@dataclass(frozen=True, eq=False)
class _Step:
    """One case, for the ensemble or for one recipe's members."""

    recipe: str | None
    number: int
    case: Chosen
    is_deep: bool
    settings: ModelSettings
    digest: str
    file: Path

    @classmethod
    def planned(
        cls, ensemble: Ensemble, recipe: str | None, number: int, case: Chosen, chosen: ModelSettings, work: Path
    ) -> "_Step":
        is_deep = number < chosen.audit.deep_cases and ensemble.blueprint.reader.kind == "images"
        audited = chosen.audit.model_dump(exclude={"cases", "deep_cases", "label", "by_architecture", "minutes"})
        explained = chosen.explain.model_dump(exclude={"cases", "palette"})
        seen = (case.item, case.mask, case.target)
        key = key_of(ensemble.digest, recipe, seen, is_deep, audited, explained, versions()["foldwise"])
        return cls(recipe, number, case, is_deep, chosen, ensemble.digest, work / f"{key}.json")

    def take(self, folder: Path, deadline: float | None) -> None:
        if deadline and time.time() > deadline:
            return
        case, chosen = self.case, self.settings
        ensemble = _opened(folder, self.digest, self.recipe, chosen.compute.device)
        seed = seed_of(chosen.audit.seed, case.item)
        scored = score_case(
            ensemble, case.item, case.mask, case.target, self.is_deep, chosen.audit, chosen.explain, seed
        )
        write_json(self.file, scored)


@lru_cache(maxsize=6)
def _opened(folder: Path, digest: str, recipe: str | None, device: str) -> Ensemble:
    """A worker keeps it for its next case. The digest tells it when the folder has changed."""
    ensemble = Ensemble(folder, allow_import=True, device=device)
    return ensemble.only(recipe) if recipe else ensemble
