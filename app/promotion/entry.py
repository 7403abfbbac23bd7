"""Promote and roll back. Nothing is written before the gate has decided."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from foldwise.cohort import DataSettings, FoldwiseError, InputError, validate
from foldwise.mlflow import Alias, connected, explaining_failure, logged_model, register, require_store
from foldwise.model import load
from foldwise.pipeline.entry import Where
from foldwise.pipeline.folder import finished_study
from foldwise.pipeline.result import Result
from foldwise.promotion.card import model_card
from foldwise.promotion.gate import Check, Gate
from foldwise.study import Study
from foldwise.study.loading import read_study_file
from foldwise.training import Progress, no_progress
from foldwise.validation import read_labelled


@dataclass(frozen=True)
class Promotion:
    model_uri: str
    """With the alias, as in `models:/ecg@champion`."""
    version: str
    decision: str
    checks: tuple[Check, ...] = ()


class Refused(FoldwiseError):
    """The gate did not open, and nothing was changed."""

    def __init__(self, checks: list[Check]) -> None:
        super().__init__(checks)
        self.checks = checks

    def __str__(self) -> str:
        lines = "\n".join(check.line for check in self.checks)
        return f"The promotion is refused, and nothing is changed.\n{lines}\nTo overrule this, give --override REASON."


def promote(
    study_folder: Where,
    name: str | None = None,
    alias: str = "champion",
    *,
    on: Where | None = None,
    columns: dict[str, str] | None = None,
    override: str | None = None,
    allow_import: bool = False,
    progress: Progress = no_progress,
) -> Promotion:
    """Point `alias` at the study's ensemble, or raise `Refused`.

    It is compared with the alias's present version on the study's test part, or `on` other labelled data, whose unusual
    `columns` can be named. `override` is a reason to promote it although a check fails.
    """
    if not finished_study(study_folder) or not (Path(study_folder) / "ensemble").exists():
        raise InputError(f"{study_folder} is not a finished study's folder. Give the one that `foldwise run` made.")
    if override is not None and not override.strip():
        raise InputError("--override takes the reason, which is stored with the version.")
    result = Result.read(Path(study_folder).resolve())
    if result.results["scored_part"] != "test":
        raise InputError(f"{study_folder} is a development run. Run it without --dev first.")
    study = validate(Study, read_study_file(result.folder / "study.yaml"))
    candidate = load(result.folder, allow_import=allow_import)
    stated = {"near_copies": study.data.near_copies, **(columns or {})}
    data = validate(DataSettings, stated, "data") if on else study.data
    cohort = read_labelled(Path(on), data, candidate.classes) if on else None
    require_store()
    with explaining_failure("The study is safe"), connected() as client, tempfile.TemporaryDirectory() as scratch:
        target = Alias(client, name or study.name, alias)
        if not (logged := result.run_id and logged_model(client, result.run_id)):
            raise InputError(
                "This MLflow store doesn't hold the study. Go to where you ran it, or log it here: "
                f"foldwise run {result.folder / 'study.yaml'} --out {result.folder}"
            )
        (run, model_id), present = logged, target.version()
        if present and client.get_model_version(target.name, present).run_id == run.info.run_id:
            return Promotion(target.uri, present, f"Version {present} is already {target.uri}.")
        champion = partial(load, f"models:/{target.name}/{present}", allow_import=allow_import) if present else None
        gate = Gate(result, study, candidate, champion, cohort, data, Path(scratch), progress)
        checks = gate.checks(f"models:/{model_id}")
        if not (is_sound := all(check.passed for check in checks)) and not override:
            raise Refused(checks)
        if target.version() != present:
            raise FoldwiseError(f"{target.uri} was moved during the checks. Run the command again.")
        version = register(client, target.name, run.info.run_id, model_id, "")
        decision = f"Version {version} is promoted to {alias}" + f", in the place of version {present}" * bool(present)
        decision += "." if is_sound else f", overruling the gate: {override}"
        link = f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
        record = {
            "decision": "promoted" if is_sound else "overridden",
            "checks": " ".join(map(str, checks)),
            "run": link,
        }
        record |= {} if is_sound else {"reason": str(override)}
        target.move(version, model_card(result.results, decision, checks, link), record)
    return Promotion(target.uri, version, decision, tuple(checks))


def rollback(name: str, alias: str = "champion") -> Promotion:
    """Point `alias` back at the version that it had before the last promotion."""
    require_store()
    with explaining_failure("The models are safe"), connected() as client:
        withdrawn, restored = (target := Alias(client, name, alias)).roll_back()
    return Promotion(target.uri, restored, f"{target.uri} is back at version {restored}, from version {withdrawn}.")
