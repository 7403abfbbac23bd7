"""Members, fusion, evidence, explanations, report and tracking, one after the other."""

from pathlib import Path
from typing import Any

from foldwise.cohort import (
    LAYOUTS,
    TEST,
    VALIDATION,
    Cohort,
    ImageReader,
    PoseReader,
    Problems,
    Reader,
    Seen,
    key_of,
    kind_of,
    read_json,
    workspace_key,
    write_json,
    write_table,
)
from foldwise.ensembles import BASELINE, ENSEMBLE, Assembly, draw_search, draw_tree, pool_items, save_ensemble
from foldwise.evaluation import score
from foldwise.mlflow import WORKSPACE, prepare_store
from foldwise.pipeline.cases import explain_cases
from foldwise.pipeline.evidence import write_evidence
from foldwise.pipeline.fitting import Plan, with_parts
from foldwise.pipeline.folder import REFERENCE, RESULTS, StudyFolder
from foldwise.pipeline.provenance import versions
from foldwise.pipeline.sites import describe_sites
from foldwise.pipeline.tested import Tested, predict_part
from foldwise.pipeline.tracking import track
from foldwise.report.page import write_report
from foldwise.study import Study
from foldwise.study.loading import write_study_file
from foldwise.training import MemberStore, Progress, check_recipes, choose_device, started_runner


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
        choose_device(study.compute.own_device)
    with problems.collect():
        check_recipes(study.recipes, reader, len(cohort.classes) if cohort else 2)
    problems.raise_any()


def run_stages(
    study: Study, cohort: Cohort, folder: StudyFolder, dev: bool, searches: bool, progress: Progress
) -> None:
    # The workers are still starting, so this costs no time now.
    prepare_store()
    with started_runner(study.compute, folder.scratch, progress) as runner:
        store = MemberStore(cohort, folder.work / "members", folder.scratch, study.compute, study.seed, runner)
        plan = Plan.of(study, store, searches)
        if not folder.holds(key := _study_key(plan, dev)):
            assembly, notes = plan.fit(dev)
            part, blocks = VALIDATION if dev else TEST, []
            for number, parts in enumerate(cohort.outer_parts, start=1):
                outer = with_parts(store, parts, f"Outer fold {number}")
                blocks.append(predict_part(outer, Plan.of(study, outer, searches).fit(dev)[0], TEST))
            tested = Tested(blocks or [predict_part(store, assembly, part)], study.evidence, study.seed)
            folder.set_aside(key)
            results: dict[str, Any] = {"key": key, "classes": cohort.classes, "run_id": None, "model_uri": None}
            results |= _write_ensemble(plan, assembly, folder.path) | _write_scores(plan, assembly, tested, folder, dev)
            results |= {"data": cohort.summary(), "notes": notes + cohort.notes, "versions": versions()}
            write_json(folder.scratch / RESULTS, results)
            write_report(folder.path, read_json(folder.scratch / RESULTS))
            (folder.scratch / RESULTS).replace(folder.path / RESULTS)
    # The data may have moved, or settings changed that have no say in the result.
    write_study_file(folder.path / "study.yaml", plan.study)
    advance = progress("Logging to MLflow")
    advance(0, 1)
    results = read_json(folder.path / RESULTS)
    write_json(folder.path / RESULTS, results | track(folder.path, plan.study, results))
    advance(1, 1)


def _study_key(plan: Plan, dev: bool) -> str:
    unused = dict.fromkeys(("compute", "tracking", "search", "audit", "tune", "promotion"), True)
    settings = plan.study.model_dump(exclude={"data": {"manifest"}, "split": {"keep"}, **unused})
    rows = plan.store.cohort.samples.drop(columns=["file", "mask_file", "seconds"], errors="ignore").to_numpy()
    members = [member.folder.name for member in plan.members]
    return key_of(settings, rows, members, dev, len(plan.candidates), versions()["foldwise"])


def _write_ensemble(plan: Plan, assembly: Assembly, path: Path) -> dict[str, Any]:
    study, samples, evolved = plan.study, plan.store.cohort.samples, assembly.approaches[ENSEMBLE]
    write_table(path / "splits.csv", samples.filter(["path", "label", "group", "part", "outer_fold"]))
    write_study_file(path / "study.yaml", study)
    save_ensemble(path / "ensemble", evolved.blueprint, evolved.fusion, evolved.members)
    Seen.of(samples[samples["part"] != TEST], workspace_key(WORKSPACE)).save(path / "ensemble")
    draw_tree(path / "figures" / "tree.png", evolved.fusion)
    if assembly.selection.history:
        draw_search(path / "figures" / "evolution.png", assembly.selection, study.fusion)
    fusion = {
        "method": study.fusion.method,
        "formula": evolved.fusion.formula,
        "reason": assembly.selection.reason,
        "threshold": evolved.fusion.threshold,
        "positive_threshold": evolved.blueprint.positive_threshold,
        "members": [member.name for member in evolved.members],
        "best_single": assembly.approaches[BASELINE].members[0].name,
        "history": assembly.selection.history,
        "front": assembly.selection.describe_front(assembly.leaves),
    }
    return {"fusion": fusion, "members": _describe_members(plan, assembly), "candidates": plan.candidates}


def _write_scores(plan: Plan, assembly: Assembly, tested: Tested, folder: StudyFolder, dev: bool) -> dict[str, Any]:
    study, cohort, part = plan.study, plan.store.cohort, VALIDATION if dev else TEST
    approach = [member.folder.name for member in assembly.members], vars(assembly.approaches[ENSEMBLE].fusion)
    times_scored = None if dev else folder.count_scoring(key_of(sorted(tested.samples["digest"])), key_of(approach))
    evidence = write_evidence(tested, part, cohort.samples.iloc[cohort.rows(*cohort.folds)], folder.path)
    shown = tested
    if cohort.outer_parts:
        # The saved ensemble has no test rows of its own. These stand in for its pictures and its stored predictions.
        own = VALIDATION if study.split.validation else cohort.folds[0]
        shown = Tested([predict_part(plan.store, assembly, own)], study.evidence, study.seed)
        write_table(folder.path / REFERENCE, shown.predictions)
    cases = explain_cases(plan.store, shown, study.explain, folder.path)
    return (
        evidence
        | describe_sites(plan, evidence, dev, folder.path)
        | {"times_scored": times_scored, "explanations": cases}
    )


def _describe_members(plan: Plan, assembly: Assembly) -> list[dict[str, Any]]:
    cohort, described = plan.store.cohort, []
    left_out = {member: cohort.rows(member.left_out) for member in assembly.members if member.left_out}
    unseen = dict(zip(left_out, plan.store.predict(list(left_out.items()), "Predicting left-out folds"), strict=True))
    for member in assembly.members:
        entry = {"name": member.name, "left_out": member.left_out, "recipe": member.recipe.model_dump(mode="json")}
        if member.left_out:
            rows = left_out[member]
            pooled = pool_items(unseen[member], cohort.item_counts(rows), plan.study.fusion.pooling)
            entry["out_of_fold"] = {name: score(name, cohort.labels(rows), pooled) for name in ("roc_auc", "log_loss")}
        described.append(entry | member.record())
    return described
