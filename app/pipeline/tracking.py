"""What of a study folder goes to MLflow. A server gets no patient, file name or case picture by default."""

from pathlib import Path
from typing import Any

from foldwise.mlflow.runs import RunRecord, StudyRecord, evolution_metrics, log_study
from foldwise.mlflow.settings import database_file, tracking_uri
from foldwise.mlflow.store import explaining_failure
from foldwise.report.findings import markdown_summary
from foldwise.study import Study


def track(folder: Path, study: Study, results: dict[str, Any]) -> dict[str, str]:
    part, fusion = results["scored_part"], results["fusion"]
    is_local = database_file(tracking_uri()) is not None
    files = [*sorted(folder.glob("figures/*.png")), folder / "ensemble" / "fusion.json"]
    if is_local or study.tracking.share_cases:
        files += [*sorted(folder.glob("explanations/*.png")), folder / "report.html"]
    if is_local:
        files += [folder / name for name in ("study.yaml", "splits.csv", "predictions.csv")]
    params = study.model_dump(mode="json", exclude={"recipes": True, "data": {"manifest"}})
    params.pop("poses" if results["data"]["kind"] == "images" else "images")
    if not results["candidates"]:
        params.pop("search")
    params["data"] |= {key: results["data"][key] for key in ("fingerprint", "samples", "groups", "classes", "positive")}
    params |= {"recipes": [recipe.name for recipe in study.recipes], "versions": results["versions"]}
    metrics = {key: results[key] for key in (part, "positive_classes", "agreement") if key in results}
    metrics["fusion"] = {
        "threshold": fusion["threshold"],
        "members": len(fusion["members"]),
        **evolution_metrics(fusion["history"], fusion["front"]),
    }
    children = [_member_run(member, fusion["members"]) for member in results["members"]]
    children += [_candidate_run(candidate) for candidate in results["candidates"]]
    name = f"{study.name} {'search' if results['candidates'] else study.preset}" + " (dev)" * (part != "test")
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


def _member_run(member: dict[str, Any], used: list[str]) -> RunRecord:
    params = member["recipe"] | {"weights": Path(member["recipe"]["weights"]).name}
    params |= {key: member[key] for key in ("left_out", "device", "precision", "threads")}
    curves = {key: [epoch.get(key) for epoch in member["history"]] for key in member["history"][0]}
    metrics = curves | {"seconds": member["seconds"], "out_of_fold": member.get("out_of_fold", {})}
    return RunRecord(member["name"], params, metrics, {"kind": "member", "in_ensemble": str(member["name"] in used)})


def _candidate_run(candidate: dict[str, Any]) -> RunRecord:
    metrics = {key: candidate[key] for key in ("log_loss", "ensemble_log_loss", "folds", "mflops")}
    return RunRecord(candidate["name"], candidate["choices"], metrics, {"kind": "candidate", "fate": candidate["fate"]})
