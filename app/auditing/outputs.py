"""The audit's tables, figures and MLflow run."""

from collections import Counter
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.cohort import read_json, write_json, write_table
from foldwise.explain import Record, draw_audit, draw_sampling, mean_curves, summarise
from foldwise.pipeline.folder import RESULTS
from foldwise.pipeline.tracking import track_follow_up
from foldwise.report.audit import audit_markdown
from foldwise.report.page import write_audit_page
from foldwise.study.follow_up import ModelSettings

AUDIT = "audit"


def write_audit(
    folder: Path, key: str, done: list[dict[str, Any]], planned: int, settings: ModelSettings
) -> dict[str, Any]:
    facts = ["subject", "case", "group", "path"]
    records = pd.DataFrame(
        [[*(case[fact] for fact in facts), *record] for case in done for record in case["records"]],
        columns=[*facts, *Record._fields],
    ).astype({"value": float, "k": float})
    subjects = {}
    for name, own in records.groupby("subject", sort=False):
        summary, curves = summarise(own, settings.audit.procedure == "paper"), mean_curves(own)
        cases = [case for case in done if case["subject"] == name]
        subjects[name] = {
            "cases": len(cases),
            "groups": own["group"].nunique(),
            "verdict": summary.verdict,
            "recommended": summary.recommended,
            "ratios": sum((Counter(case["tally"]) for case in cases), Counter()),
            "chance": pd.DataFrame(case["chance"] for case in cases).mean().to_dict(),
            **{table: getattr(summary, table).to_dict("records") for table in ("ranking", "scores", "tests")},
            "curves": curves.to_dict("records"),
        }
        draw_audit(folder / "figures" / f"{name}-curves.png", curves)
        if len(sampling := curves[curves["measure"] == "sampling"]):
            draw_sampling(folder / "figures" / f"{name}-sampling.png", sampling)
    for table in ("scores", "tests"):
        rows = ({"subject": name} | row for name in subjects for row in subjects[name][table])
        write_table(folder / f"{table}.csv", pd.DataFrame(rows))
    write_table(folder / "cases.csv", records)
    used = settings.model_dump(mode="json", include={"audit", "explain"})
    write_json(folder / RESULTS, {"key": key, "planned_cases": planned, "settings": used, "subjects": subjects})
    results = read_json(folder / RESULTS)
    write_audit_page(folder, results)
    return results


def track_audit(folder: Path, results: dict[str, Any], study_folder: Path | None) -> None:
    metrics: dict[str, Any] = {}

    def place(*path: str) -> dict[str, Any]:
        return reduce(lambda level, step: level.setdefault(step, {}), path, metrics)

    for name, subject in results["subjects"].items():
        place("audit", name)["ratios"] = subject["ratios"]
        for row in subject["scores"]:
            place("audit", name, row["measure"])[row["method"]] = row
        for row in subject["tests"]:
            place("audit_tests", name, row["measure"], row["method"])[row["against"]] = row
        for row in subject["curves"]:
            points = place("audit_curves", name, row["measure"]).setdefault(row["method"].replace(", ", "."), [])
            points.append((int(row["k"]), row["value"]))
    files = [folder / "report.html", folder / "scores.csv", folder / "tests.csv", *sorted(folder.glob("figures/*.png"))]
    track_follow_up(
        "audit", folder, results["key"], results["settings"], metrics, audit_markdown(results), files, study_folder
    )
