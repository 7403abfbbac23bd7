"""Scores, curves and their pictures. Only here and in the site matrix are test labels compared with anything."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.cohort import encode, write_table
from foldwise.evaluation import (
    Evidence,
    by_model,
    curves_of,
    draw_calibration,
    draw_confusion,
    draw_curves,
    draw_distributions,
    draw_risk,
    in_depth,
    levels_of,
    site_alone,
    subgroup_columns,
    within,
)
from foldwise.pipeline.tested import Tested
from foldwise.report.findings import MODEL_TITLES

DRAWN_TIMELINES = 6


def write_evidence(tested: Tested, part: str, known: pd.DataFrame, folder: Path) -> Evidence:
    """`known` are the samples from which the classes' shares at each site are taken."""
    scored, samples, settings = tested.scored, tested.samples, tested.settings
    write_table(folder / "predictions.csv", tested.predictions)
    evidence: Evidence = {
        "procedure": settings.procedure,
        "interval_level": settings.level,
        "resamples": settings.resamples,
    }
    evidence |= {"scored_part": part, part: by_model(scored.table())} | in_depth(scored, tested.binary)
    if tested.binary and len(scored.classes) > 2:
        evidence["positive_classes"] = by_model(tested.binary.table())
    if "site" in samples and pd.concat([samples, known])["site"].nunique() > 1:
        evidence["sites"] = within(scored, samples["site"].astype("category"))
        evidence["site_alone"] = site_alone(
            scored, samples["site"], known["site"], encode(known["label"], scored.classes)
        )
    if columns := subgroup_columns(list(samples.columns), settings.subgroups):
        evidence["subgroups"] = {name: within(scored, levels_of(samples[name], scored.groups)) for name in columns}
    if "members_agree" in tested.predictions:
        evidence["agreement"] = _error_by_agreement(tested.predictions)
        write_table(folder / "windows.csv", tested.windows)
        _draw_timelines(folder / "explanations" / "risk-over-time.png", tested)
    draw_confusion(folder / "figures" / "confusion.png", np.array(evidence["confusion"]), scored.classes)
    return evidence | _draw_curves(tested, folder / "figures")


def _draw_curves(tested: Tested, folder: Path) -> Evidence:
    scored, binary = tested.scored, tested.binary
    if len(scored.classes) == 2:
        tasks = {MODEL_TITLES[name]: scored.alone(each) for name, each in scored.models.items()}
    else:
        tasks = {scored.classes[i]: scored.against_rest([scored.classes[i]]) for i in np.unique(scored.labels)}
        tasks |= {"Positive classes": binary} if binary else {}
    lines = {
        name: curves_of(task.labels == 1, task.main.probabilities[:, 1], task.groups, task.settings, task.seed)
        for name, task in tasks.items()
    }
    draw_curves(folder / "curves.png", lines, 1 if len(scored.classes) == 2 else len(lines))
    draw_distributions(
        folder / "distributions.png", scored, tested.outcomes[0].fusion.threshold if len(tested.blocks) == 1 else None
    )
    if not binary:
        draw_calibration(folder / "calibration.png", lines, None)
        return {}
    name, own = list(lines.items())[0 if len(scored.classes) == 2 else -1]
    draw_calibration(folder / "calibration.png", {name: own}, (own, binary.labels.mean()))
    return {"decision_curve": own.net_benefit.rename(columns={"x": "threshold"}).to_dict("records")}


def _error_by_agreement(predictions: pd.DataFrame) -> Evidence:
    is_wrong, agree = predictions["predicted"] != predictions["label"], predictions["members_agree"]
    return {
        name: {"samples": int(chosen.sum()), "error_rate": float(is_wrong[chosen].mean()) if chosen.any() else None}
        for name, chosen in (("agree", agree), ("disagree", ~agree))
    }


def _draw_timelines(path: Path, tested: Tested) -> None:
    samples, outcome = tested.blocks[0][0], tested.outcomes[0]
    classes, by_sample = outcome.fusion.classes, np.split(outcome.by_item, samples["items"].cumsum().iloc[:-1])
    timelines = {}
    for index in np.unique(np.linspace(0, len(samples) - 1, DRAWN_TIMELINES).astype(int)):
        shown, sample = 1 if len(classes) == 2 else outcome.decided[index], samples.iloc[index]
        title = f"Row {index + 1} of the predictions, labelled '{sample['label']}': probability of '{classes[shown]}'"
        timelines[title] = (sample["seconds"], by_sample[index][:, shown])
    draw_risk(path, timelines, outcome.fusion.threshold)
