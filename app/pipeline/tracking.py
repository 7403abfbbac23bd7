"""What of a study folder goes to MLflow. A server gets no patient, file name or case picture by default."""

from pathlib import Path
from typing import Any

from foldwise.cohort import read_json
from foldwise.mlflow import (
    DESCRIPTION_TAG,
    RunRecord,
    StudyRecord,
    database_file,
    evolution_metrics,
    explaining_failure,
    log_run,
    log_study,
    tracking_uri,
)
from foldwise.pipeline.folder import RESULTS
from foldwise.report.findings import markdown_summary
from foldwise.study import Study
from foldwise.study.loading import PATH_SETTINGS, read_study_file

EVIDENCE = (
    *("positive_classes", "agreement", "by_class", "by_group", "consistency", "at_prevalence", "tests"),
    *("subgroups", "sites", "site_alone", "site_matrix", "site_statistics"),
)


def track(folder: Path, study: Study, results: dict[str, Any]) -> dict[str, str]:
    part, fusion = results["scored_part"], results["fusion"]
    is_local = database_file(tracking_uri()) is not None
    files = [*sorted(folder.glob("figures/*.png")), folder / "ensemble" / "fusion.json"]
    if is_local or study.tracking.share_cases:
        files += [*sorted(folder.glob("explanations/*.png")), folder / "report.html"]
    if is_local:
        files += sorted(folder.glob("tables/*"))
        files += [folder / name for name in ("study.yaml", "splits.csv", "predictions.csv")]
    params = study.model_dump(
        mode="json", exclude={"recipes": True, "tune": True} | {name: {key} for name, key in PATH_SETTINGS}
    )
    params.pop("poses" if results["data"]["kind"] == "images" else "images")
    if not results["candidates"]:
        params.pop("search")
    params["data"] |= {key: results["data"][key] for key in ("fingerprint", "samples", "groups", "classes", "positive")}
    params |= {"recipes": [recipe.name for recipe in study.recipes], "versions": results["versions"]}
    metrics = evidence_metrics(results)
    metrics["fusion"] = {
        "threshold": fusion["threshold"],
        "members": len(fusion["members"]),
        **evolution_metrics(fusion["history"], fusion["front"]),
    }
    children = [_member_run(member, fusion["members"]) for member in results["members"]]
    children += [_candidate_run(candidate) for candidate in results["candidates"]]
    way = "search" if results["candidates"] else study.preset
    name = study.name + f" {way}" * (way != study.name) + " (dev)" * (part != "test")
    record = StudyRecord(
        key=results["key"],
        experiment=study.name,
        run=RunRecord(name, params, metrics, {"kind": "study"}),
        description=markdown_summary(results),
        children=children,
        folder=folder,
        files=files,
        ensemble=folder / "ensemble",
        classes=results["classes"],
        model_metrics={f"ensemble.{metric}": entry["value"] for metric, entry in results[part]["evolved"].items()},
        register=part == "test",
    )
    with explaining_failure(f"The study is finished and safe in {folder}"):
        run_id, model_uri = log_study(record)
    return {"run_id": run_id, "model_uri": model_uri}


def evidence_metrics(results: dict[str, Any]) -> dict[str, Any]:
    metrics = {key: results[key] for key in (results["scored_part"], *EVIDENCE) if key in results}
    if curve := results.get("decision_curve"):
        ends = ("value", "low", "high")
        metrics["net_benefit"] = {end: [(round(100 * row["threshold"]), row[end]) for row in curve] for end in ends}
    return metrics


def track_follow_up(
    kind: str,
    folder: Path,
    key: str,
    params: dict[str, Any],
    metrics: dict[str, Any],
    description: str,
    files: list[Path],
    study_folder: Path | None,
) -> str:
    """A run for later work on an ensemble, beside its study's run where that is known."""
    name, tags = kind, {"kind": kind, DESCRIPTION_TAG: description}
    if study_folder:
        name = read_study_file(study_folder / "study.yaml")["name"]
        tags["study_run"] = read_json(study_folder / RESULTS)["run_id"] or ""
    with explaining_failure(f"The {kind} is finished and safe in {folder}"):
        return log_run(name, RunRecord(f"{name} {kind}" if study_folder else kind, params, metrics, tags), files, key)


def without_paths(recipe: dict[str, Any]) -> dict[str, Any]:
    return {key: Path(value).name if key == "weights" else value for key, value in recipe.items()}


def _member_run(member: dict[str, Any], used: list[str]) -> RunRecord:
    params = without_paths(member["recipe"])
    params |= {key: member[key] for key in ("left_out", "device", "precision", "threads")}
    curves = {key: [epoch.get(key) for epoch in member["history"]] for key in member["history"][0]}
    metrics = curves | {"seconds": member["seconds"], "out_of_fold": member.get("out_of_fold", {})}
    return RunRecord(member["name"], params, metrics, {"kind": "member", "in_ensemble": str(member["name"] in used)})


def _candidate_run(candidate: dict[str, Any]) -> RunRecord:
    metrics = {key: candidate[key] for key in ("log_loss", "ensemble_log_loss", "folds", "mflops")}
    return RunRecord(candidate["name"], candidate["choices"], metrics, {"kind": "candidate", "fate": candidate["fate"]})
