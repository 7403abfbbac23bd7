"""Members, fusion, evidence, explanations, report and tracking, one after the other."""

from pathlib import Path
from typing import Any

import yaml

from foldwise.cohort.cohort import Cohort, kind_of
from foldwise.cohort.errors import FoldwiseError, Problems
from foldwise.cohort.images import ImageReader
from foldwise.cohort.items import Reader
from foldwise.cohort.poses.layouts import LAYOUTS
from foldwise.cohort.poses.reader import PoseReader
from foldwise.cohort.splits import TEST, VALIDATION
from foldwise.cohort.storage import key_of, read_json, write_json, write_text
from foldwise.cohort.tables import write_table
from foldwise.ensembles.assembly import Assembly, assemble
from foldwise.ensembles.ensemble import save_ensemble
from foldwise.ensembles.fusion.drawing import draw_search, draw_tree
from foldwise.ensembles.search.loop import search_architectures
from foldwise.pipeline.cases import explain_cases
from foldwise.pipeline.evidence import describe_members, score_part
from foldwise.pipeline.folder import RESULTS, StudyFolder
from foldwise.pipeline.provenance import versions
from foldwise.report.page import write_report
from foldwise.study import Study
from foldwise.training.executor import Progress, Runner, local_executor
from foldwise.training.hardware import choose_device
from foldwise.training.members import Member, MemberStore, check_recipes


def check_plan(study: Study, cohort: Cohort | None, searches: bool) -> None:
    """Where the data had problems, the recipes are still tried, on a stand-in for them."""
    problems = Problems()
    reader: Reader
    if cohort:
        reader = cohort.reader
    elif kind_of(Path(str(study.data.manifest)), study.data) == "images":
        reader = ImageReader(width=study.images.size, height=study.images.size)
    else:
        reader = PoseReader(layout=LAYOUTS["infant"], settings=study.poses)
    if searches and reader.kind != "skeletons":
        problems.append("`search` evolves graph networks for pose recordings. For images, use `foldwise run`.")
    with problems.collect():
        choose_device(study.compute.device)
    with problems.collect():
        check_recipes(study.recipes, reader, len(cohort.classes) if cohort else 2)
    problems.raise_any()


def run_stages(
    study: Study, cohort: Cohort, folder: StudyFolder, dev: bool, searches: bool, progress: Progress
) -> None:
    with local_executor(study.compute, choose_device(study.compute.device)) as executor:
        runner = Runner(executor, progress)
        store = MemberStore(cohort, folder.work / "members", folder.scratch, study.compute, study.seed, runner)
        candidates: list[dict[str, Any]] = []
        if searches:
            found = search_architectures(store, study.recipes[0], study.search, study.fusion.pooling, folder.work)
            study, candidates = study.model_copy(update={"recipes": found.winners}), found.candidates
        members = [member for recipe in study.recipes for member in store.plan(recipe, cohort.folds)]
        key = _study_key(study, cohort, members, dev, len(candidates))
        if not folder.holds(key):
            store.train(members)
            members, notes = _without_diverged(members)
            assembly = assemble(store, members, study.fusion, use_validation=not dev)
            folder.set_aside(key)
            results = _write_outputs(study, store, assembly, folder, key, dev)
            results |= {"notes": notes + results["notes"], "candidates": candidates}
            write_report(folder.path, study, results)
            write_json(folder.path / RESULTS, results)
    advance = progress("Logging to MLflow")
    advance(0, 1)
    from foldwise.pipeline.tracking import track

    results = read_json(folder.path / RESULTS)
    write_json(folder.path / RESULTS, results | track(folder.path, study, results))
    advance(1, 1)


def _study_key(study: Study, cohort: Cohort, members: list[Member], dev: bool, candidates: int) -> str:
    settings = study.model_dump(exclude={"data": {"manifest"}, "compute": True, "tracking": True, "search": True})
    rows = cohort.samples[["path", "digest", "label", "group", "part"]].to_numpy()
    return key_of(settings, rows, [member.folder.name for member in members], dev, candidates, versions()["foldwise"])


def _without_diverged(members: list[Member]) -> tuple[list[Member], list[str]]:
    """A leaf needs a member for every fold, so a recipe goes as a whole."""
    diverged = {member.recipe.name: member.name for member in members if member.record()["diverged"]}
    kept = [member for member in members if member.recipe.name not in diverged]
    if not kept:
        raise FoldwiseError("Training diverged for every recipe. Lower training.learning_rate.")
    return kept, [
        f"Member {member} diverged, so the recipe '{recipe}' is left out." for recipe, member in diverged.items()
    ]


def _write_outputs(
    study: Study, store: MemberStore, assembly: Assembly, folder: StudyFolder, key: str, dev: bool
) -> dict[str, Any]:
    cohort, evolved, path = store.cohort, assembly.approaches["evolved"], folder.path
    write_table(path / "splits.csv", cohort.samples[["path", "label", "group", "part"]])
    write_text(
        path / "study.yaml",
        yaml.safe_dump(study.model_dump(mode="json"), sort_keys=False, allow_unicode=True),
    )
    save_ensemble(path / "ensemble", evolved.blueprint, evolved.fusion, evolved.members)
    draw_tree(path / "figures" / "tree.png", evolved.fusion)
    if assembly.selection.history:
        draw_search(path / "figures" / "evolution.png", assembly.selection, study.fusion)
    part = VALIDATION if dev else TEST
    test_key = key_of(sorted(cohort.samples["digest"].iloc[cohort.rows(TEST)]))
    times_scored = None if dev else folder.count_scoring(test_key, key)
    scores, outcome = score_part(store, assembly, part, study.evidence, path)
    return {
        "key": key,
        "classes": cohort.classes,
        "run_id": None,
        "model_uri": None,
        "scored_part": part,
        "times_scored": times_scored,
        "procedure": study.evidence.procedure,
        "interval_level": study.evidence.level,
        **scores,
        "fusion": {
            "method": study.fusion.method,
            "formula": evolved.fusion.formula,
            "reason": assembly.selection.reason,
            "threshold": evolved.fusion.threshold,
            "members": [member.name for member in evolved.members],
            "best_single": assembly.approaches["best_single"].members[0].name,
            "history": assembly.selection.history,
            "front": assembly.selection.describe_front(assembly.leaves),
        },
        "explanations": explain_cases(store, part, outcome, study.explain, path),
        "data": cohort.summary(),
        "members": describe_members(store, assembly, study.fusion.pooling),
        "notes": cohort.notes,
        "versions": versions(),
    }
