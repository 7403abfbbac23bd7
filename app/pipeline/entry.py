"""Where a study begins: everything is checked before anything is trained."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.cohort import TEST, Cohort, Problems, collector_paused, load_cohort, write_contact_sheet
from foldwise.evaluation import expected_intervals, subgroup_columns
from foldwise.mlflow import WORKSPACE
from foldwise.pipeline.folder import StudyFolder, claimed, finished_study
from foldwise.pipeline.result import Result
from foldwise.study import Study, load_study
from foldwise.training import Progress, no_progress

Where = str | os.PathLike[str]


def check(
    study_or_data: Where,
    out: Where | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Read every file and plan the parts, without loading torch. Raises all the problems at once.

    For images, a contact sheet is written into the folder `out`, which is by default the workspace.
    """
    problems = Problems()
    study = load_study(Path(study_or_data), preset, settings, problems)
    with tempfile.TemporaryDirectory() as scratch, problems.collect():
        cohort = read_cohort(study, Path(scratch), progress)
        sheet = Path(out or WORKSPACE) / f"{study.name}-contact-sheet.png" if cohort.reader.kind == "images" else None
        if sheet and not problems:
            write_contact_sheet(sheet, cohort)
    problems.raise_any()
    tested = cohort.samples if cohort.outer_parts else cohort.samples.iloc[cohort.rows(TEST)]
    sizes = tested.groupby("label")["group"].nunique()
    # Of several classes, the rarest has the widest interval.
    name = cohort.classes[1] if len(cohort.classes) == 2 else str(sizes.idxmin())
    expected = expected_intervals(int(sizes[name]), int(sizes.sum() - sizes[name]))
    rarest = int(cohort.samples.groupby("label")["group"].nunique().min())
    return cohort.summary() | {
        "notes": cohort.notes,
        "contact_sheet": sheet and str(sheet),
        "expected": {"class": name, "intervals": expected, "rarest_groups": rarest},
    }


def run(
    study_or_data: Where,
    out: Where | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    dev: bool = False,
    progress: Progress = no_progress,
) -> Result:
    """Train, fuse, score, explain and register an ensemble, reusing what `out` already holds.

    `settings` override the study's, as in `{"training.epochs": 5}`. With `dev`, the test part stays sealed.
    """
    return _start(study_or_data, out, preset, settings, dev, progress, searches=False)


def search(
    study_or_data: Where,
    out: Where | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    dev: bool = False,
    progress: Progress = no_progress,
) -> Result:
    """As `run`, with the winners of an architecture search as the recipes."""
    return _start(study_or_data, out, preset, settings, dev, progress, searches=True)


def _start(
    source: Where,
    out: Where | None,
    preset: str | None,
    settings: Mapping[str, Any] | None,
    dev: bool,
    progress: Progress,
    searches: bool,
) -> Result:
    problems = Problems()
    study = load_study(Path(source), preset, settings, problems)
    if dev and not study.split.validation:
        problems.append("--dev scores the validation part, and this study has none. Set split.validation=true.")
    if dev and study.split.outer_folds:
        problems.append("--dev seals a test part, and split.outer_folds tests every group. Use one of them.")
    with opened_study(study, out, problems, progress, searches) as (folder, cohort):
        from foldwise.pipeline.stages import run_stages

        run_stages(study, cohort, folder, dev, searches, progress)
    return Result.read(folder.path)


@contextmanager
def opened_study(
    study: Study, out: Where | None, problems: Problems, progress: Progress, searches: bool = False
) -> Iterator[tuple[StudyFolder, Cohort]]:
    """Claim the folder and read the data. Raises the problems so far, with those of the data and the recipes."""
    label = f"{study.name}-{'search' if searches else study.preset}"
    with claimed(Path(out or WORKSPACE / label).resolve()) as folder:
        cohort = None
        with problems.collect():
            cohort = read_cohort(study, folder.scratch, progress)
        with ExitStack() as early:
            if cohort and not problems and not finished_study(folder.path):
                from foldwise.training import training_modules, warming_workers

                modules, jobs = training_modules(cohort.reader.kind), len(study.recipes) * len(cohort.folds)
                with problems.collect():
                    early.enter_context(warming_workers(study.compute, modules, jobs))
            with collector_paused():
                from foldwise.pipeline.stages import check_plan

            with problems.collect():
                check_plan(study, cohort, searches)
            problems.raise_any()
        assert cohort
        yield folder, cohort


def read_cohort(study: Study, scratch: Path, progress: Progress = no_progress) -> Cohort:
    source, advance = Path(str(study.data.manifest)), progress("Reading files")
    cohort = load_cohort(
        source, scratch / "items", study.data, study.split, study.images, study.poses, study.seed, advance
    )
    problems, evidence = Problems(), study.evidence
    with problems.collect():
        subgroup_columns(list(cohort.samples.columns), evidence.subgroups)
    if evidence.site_matrix and len(cohort.samples.get("site", pd.Series()).unique()) < 2:
        problems.append("evidence.site_matrix needs a `site` column with at least two sites.")
    if (evidence.threshold.stated or evidence.prevalence) and not cohort.positive:
        problems.append("With several classes, evidence.threshold and evidence.prevalence need data.positive.")
    problems.raise_any()
    return cohort
