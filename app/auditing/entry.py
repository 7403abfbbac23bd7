"""Audit an ensemble case by case, within a budget, keeping each finished case."""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.auditing.cases import USUAL_CASES, choose_cases
from foldwise.auditing.outputs import AUDIT, track_audit, write_audit
from foldwise.auditing.steps import Step
from foldwise.cohort import InputError, key_of, read_json, read_samples
from foldwise.explain import audited_ks, audited_methods, estimate_seconds
from foldwise.model import load
from foldwise.pipeline.entry import Where
from foldwise.pipeline.folder import RESULTS, claimed, finished_study
from foldwise.pipeline.result import stored_samples
from foldwise.report.page import write_report
from foldwise.study.follow_up import settings_for_model
from foldwise.training import Progress, no_progress, started_runner, warming_workers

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
    study_folder = finished_study(model)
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
    count = chosen.audit.cases or USUAL_CASES[ensemble.blueprint.reader.kind]
    with warming_workers(chosen.compute, [Step.__module__], count):
        cases = choose_cases(ensemble, samples, chosen.audit)
    recipes = list(dict.fromkeys(member.recipe.name for member in ensemble.blueprint.members))
    with claimed(Path(out or model).resolve()) as folder:
        steps = [
            Step.planned(ensemble, recipe, number, case, chosen, folder.work / "audits")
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
