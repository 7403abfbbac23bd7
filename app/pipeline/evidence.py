"""Score the ensemble and its baselines on one part. Only here are test labels compared with anything."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.cohort.splits import TEST
from foldwise.cohort.tables import write_table
from foldwise.ensembles.assembly import Assembly
from foldwise.ensembles.blueprint import Outcome, summed
from foldwise.ensembles.fusion.fusion import pool_items
from foldwise.ensembles.settings import Pooling
from foldwise.evaluation import EvidenceSettings
from foldwise.evaluation.bootstrap import score_models
from foldwise.evaluation.figures import draw_curves, draw_risk
from foldwise.evaluation.metrics import score
from foldwise.report.findings import MODEL_TITLES
from foldwise.training.members import Member, MemberStore

BASELINE = "best_single"
DRAWN_TIMELINES = 6


def score_part(
    store: MemberStore, assembly: Assembly, part: str, settings: EvidenceSettings, folder: Path
) -> tuple[dict[str, Any], Outcome]:
    cohort = store.cohort
    rows = cohort.rows(part)
    labels, samples = cohort.labels(rows), cohort.samples.iloc[rows]
    store.predict([(member, rows) for member in _members(assembly)], f"Predicting the {part} part")
    outcomes = {name: approach.outcome(store, rows) for name, approach in assembly.approaches.items()}
    if assembly.rivals and part == TEST:
        rivals = (rival.outcome(store, rows) for rival in assembly.rivals)
        outcomes["upper_bound"] = max(rivals, key=lambda rival: score("roc_auc", labels, rival.probabilities))

    def table(truth: np.ndarray, models: dict[str, tuple[np.ndarray, np.ndarray]], baseline: str) -> dict[str, Any]:
        return _nested(score_models(truth, models, cohort.groups(rows), baseline, settings, store.seed))

    evolved = outcomes["evolved"]
    results = {part: table(labels, {name: (o.probabilities, o.decided) for name, o in outcomes.items()}, BASELINE)}
    if (threshold := evolved.blueprint.positive_threshold) is not None:
        two = summed(evolved.probabilities, cohort.classes, cohort.positive)
        is_positive = samples["label"].isin(cohort.positive).to_numpy(int)
        results["positive_classes"] = table(is_positive, {"evolved": (two, (two[:, 1] > threshold) * 1)}, "evolved")
    write_table(folder / "predictions.csv", evolved.table(samples))
    curves = {MODEL_TITLES[name]: outcome.probabilities for name, outcome in outcomes.items()}
    draw_curves(folder / "figures" / "curves.png", labels, curves, cohort.classes)
    if cohort.reader.kind == "skeletons":
        results["agreement"] = _error_by_agreement(labels, evolved)
        write_table(folder / "windows.csv", evolved.window_table(samples, list(samples["seconds"])))
        _draw_timelines(folder / "explanations" / "risk-over-time.png", samples, evolved)
    return results, evolved


def describe_members(store: MemberStore, assembly: Assembly, pooling: Pooling) -> list[dict[str, Any]]:
    cohort, described = store.cohort, []
    for member in _members(assembly):
        entry = {
            "name": member.name,
            "left_out": member.left_out,
            "recipe": member.recipe.model_dump(mode="json"),
        }
        if member.left_out:
            rows = cohort.rows(member.left_out)
            pooled = pool_items(store.predict([(member, rows)], "Predicting")[0], cohort.item_counts(rows), pooling)
            entry["out_of_fold"] = {name: score(name, cohort.labels(rows), pooled) for name in ("roc_auc", "log_loss")}
        described.append(entry | member.record())
    return described


def _members(assembly: Assembly) -> list[Member]:
    return list({m.name: m for name in ("mean", BASELINE) for m in assembly.approaches[name].members}.values())


def _nested(table: pd.DataFrame) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for row in table.astype(object).where(table.notna(), None).to_dict("records"):
        nested.setdefault(row.pop("model"), {})[row.pop("metric")] = row
    return nested


def _error_by_agreement(labels: np.ndarray, outcome: Outcome) -> dict[str, Any]:
    is_wrong = outcome.decided != labels
    return {
        name: {
            "samples": int(chosen.sum()),
            "error_rate": float(is_wrong[chosen].mean()) if chosen.any() else None,
        }
        for name, chosen in (("agree", outcome.agree), ("disagree", ~outcome.agree))
    }


def _draw_timelines(path: Path, samples: pd.DataFrame, outcome: Outcome) -> None:
    classes, by_sample = (
        outcome.fusion.classes,
        np.split(outcome.by_item, samples["items"].cumsum().iloc[:-1]),
    )
    timelines = {}
    for index in np.unique(np.linspace(0, len(samples) - 1, DRAWN_TIMELINES).astype(int)):
        shown, sample = 1 if len(classes) == 2 else outcome.decided[index], samples.iloc[index]
        title = f"Row {index + 1} of the predictions, labelled '{sample['label']}': probability of '{classes[shown]}'"
        timelines[title] = (sample["seconds"], by_sample[index][:, shown])
    draw_risk(path, timelines, outcome.fusion.threshold)
