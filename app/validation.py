"""External validation: a saved ensemble on a new cohort, without the groups that it was fitted on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.cohort import (
    KEY,
    Advance,
    DataSettings,
    InputError,
    Problems,
    Seen,
    complete_for_training,
    count_samples,
    join_copies,
    key_of,
    read_samples,
    suggest,
    write_json,
)
from foldwise.ensembles import ENSEMBLE, Ensemble, Outcome
from foldwise.evaluation import subgroup_columns
from foldwise.mlflow import WORKSPACE
from foldwise.model import load
from foldwise.pipeline.entry import Where
from foldwise.pipeline.evidence import write_evidence
from foldwise.pipeline.folder import RESULTS, claimed, finished_study
from foldwise.pipeline.provenance import versions
from foldwise.pipeline.result import Result
from foldwise.pipeline.tested import Tested
from foldwise.pipeline.tracking import evidence_metrics, track_follow_up
from foldwise.report.findings import markdown_summary
from foldwise.report.page import write_report
from foldwise.study.follow_up import settings_for_model
from foldwise.study.loading import name_of
from foldwise.training import Progress, no_progress

EXTERNAL = "external"
UNCHECKED = (
    f"Overlap with the training data is unchecked, since the ensemble's digests or their key, {WORKSPACE / KEY}, "
    "are not here. Files or patients that it was trained on would flatter these scores."
)


def evaluate(
    model: Where,
    data: Where,
    out: Where | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    distinct_ids: bool = False,
    allow_import: bool = False,
    progress: Progress = no_progress,
) -> Result:
    """Score an ensemble on labelled data, with its own threshold.

    With `distinct_ids`, a patient ID that the ensemble knows means another person, and only files are matched.
    """
    chosen = settings_for_model(None, settings or {}, ("data", "poses", "images", "evidence"), ())
    if chosen.evidence.threshold.stated or chosen.evidence.site_matrix:
        raise InputError("The threshold and the site matrix are part of training, and can't be set here.")
    ensemble = load(str(model), allow_import=allow_import, poses=chosen.poses, images=chosen.images)
    samples = read_labelled(Path(data), chosen.data, ensemble.classes)
    subgroup_columns(list(samples.columns), chosen.evidence.subgroups)
    known_as = Path(model).resolve().name if Path(model).exists() else re.sub(r"\W+", "-", str(model).partition("/")[2])
    name = f"{known_as}-on-{name_of(Path(data).resolve())}"
    with claimed(Path(out or WORKSPACE / name).resolve()) as folder:
        if (folder.path / "ensemble").exists():
            raise InputError(f"{folder.path} holds a study. Choose another --out.")
        unseen = predict_unseen([ensemble], samples, chosen.data.near_copies, distinct_ids, progress("Predicting"))
        if unseen.samples.empty:
            raise InputError(
                f"The ensemble was fitted on every group of {data}. If the same IDs mean other people here, "
                "pass --distinct-ids."
            )
        tested = Tested([(unseen.samples, {ENSEMBLE: unseen.outcomes[0]})], chosen.evidence, 0)
        rows = unseen.samples.drop(columns=["file", "mask_file", "seconds"], errors="ignore").to_numpy()
        key = key_of(ensemble.digest, rows, unseen.overlap, chosen.evidence, versions()["foldwise"])
        folder.set_aside(key)
        counts = count_samples(unseen.samples.assign(part=EXTERNAL), ensemble.classes, [EXTERNAL])
        results = {
            **{"key": key, "classes": ensemble.classes, "run_id": None, "model_uri": None},
            **write_evidence(tested, EXTERNAL, unseen.samples, folder.path),
            "data": counts | {"classes": ensemble.classes, "positive": ensemble.blueprint.positive},
            "fusion": {"formula": ensemble.fusion.formula, "threshold": ensemble.fusion.threshold},
            **{"overlap": unseen.overlap, "notes": unseen.notes, "versions": versions()},
        }
        write_json(folder.scratch / RESULTS, results)
        results = Result.read(folder.scratch).results
        write_report(folder.path, results)
        write_json(folder.path / RESULTS, results)
        params = {"evidence": chosen.evidence.model_dump(), "ensemble": ensemble.digest, "overlap": unseen.overlap}
        files = sorted(folder.path.glob("figures/*.png"))
        record = (params, evidence_metrics(results), markdown_summary(results), files)
        run_id = track_follow_up("evaluation", folder.path, key, *record, finished_study(model))
        write_json(folder.path / RESULTS, results | {"run_id": run_id})
    return Result.read(folder.path)


def read_labelled(source: Path, settings: DataSettings, classes: Sequence[str]) -> pd.DataFrame:
    problems = Problems()
    samples = complete_for_training(
        read_samples(source, settings).drop(columns="split", errors="ignore"), source, settings, problems
    )
    problems += [
        f"{source}: the ensemble knows no class '{label}'. {suggest(label, classes)}"
        for label in sorted(set(samples.get("label", [])) - {*classes, ""})
    ]
    problems.raise_any()
    return samples.sort_values("path", kind="stable")


@dataclass(frozen=True)
class Unseen:
    samples: pd.DataFrame
    outcomes: list[Outcome]
    overlap: dict[str, Any]
    notes: list[str]


def predict_unseen(
    ensembles: Sequence[Ensemble], samples: pd.DataFrame, near_copies: bool, distinct_ids: bool, advance: Advance
) -> Unseen:
    """Leave out every group with a file or an ID that one of the ensembles was fitted on."""
    by_file, by_id, is_checked, outcomes = np.zeros(len(samples), bool), np.zeros(len(samples), bool), True, []
    workspaces = [WORKSPACE, *(ensemble.folder.parent.parent for ensemble in ensembles)]
    for ensemble in ensembles:
        outcome, facts = ensemble.run(samples, advance, identify=True)
        outcomes.append(outcome)
        if seen := Seen.load(ensemble.folder, workspaces):
            by_file |= seen.knows_files(facts["digest"])
            by_id |= seen.knows_groups(samples["group"]) & (not distinct_ids)
        is_checked &= seen is not None
    problems, samples = Problems(), samples.assign(**facts)
    notes = join_copies(samples, near_copies, problems)
    problems.raise_any()
    is_kept = ~samples["group"].isin(samples["group"][by_file | by_id]).to_numpy()
    overlap = {"checked": is_checked, "files": int(by_file.sum()), "ids": samples["group"][by_id].nunique()}
    overlap |= {"samples": int((~is_kept).sum()), "groups": samples["group"][~is_kept].nunique()}
    if overlap["samples"]:
        notes.append(
            "{samples} samples of {groups} groups are left out: the ensemble was fitted on {files} of their files "
            "and {ids} of their IDs.".format(**overlap)
        )
    outcomes = [outcome.where(is_kept) for outcome in outcomes]
    return Unseen(samples[is_kept], outcomes, overlap, notes + [UNCHECKED] * (not is_checked))
