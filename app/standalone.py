"""Evolve or apply a fusion tree on files of predictions, without a study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.cohort import Advance, check_output, key_of, read_json, write_json, write_table
from foldwise.ensembles import Fusion, FusionSettings, Layout, read_predictions
from foldwise.evaluation import decide

TREE = "fusion.json"


@dataclass(frozen=True)
class Evolved:
    tree: Path
    summary: str
    formula: str
    reason: str
    front: list[dict[str, Any]]


def evolve_tree(
    sources: Sequence[Path], layout: Layout, settings: FusionSettings, seed: int, out: Path, advance: Advance
) -> Evolved:
    from foldwise.ensembles import draw_search, draw_tree, fit_fusion

    read = read_predictions(sources, layout)
    costs = [1.0] * len(read.names)
    fusion, selection = fit_fusion(
        read.probabilities, read.labels, read.groups, read.names, read.classes, costs, settings, seed, advance
    )
    _keep_earlier(out / TREE)
    fusion.save(out / TREE)
    front = selection.describe_front(read.names)
    write_json(out / "evolution.json", {"reason": selection.reason, "history": selection.history, "front": front})
    draw_tree(out / "tree.png", fusion)
    draw_search(out / "evolution.png", selection, settings)
    _track(out, settings.model_dump() | {"seed": seed, "formula": fusion.formula}, selection.history, front)
    return Evolved(out / TREE, read.summary, fusion.formula, selection.reason, front)


def apply_tree(tree: Path, sources: Sequence[Path], layout: Layout, out: Path) -> int:
    """Only the models that the tree uses are read. Returns the number of rows."""
    check_output(out, sources)
    fusion = Fusion.load(tree / TREE if tree.is_dir() else tree)
    read = read_predictions(sources, replace(layout, models=fusion.leaves, classes=fusion.classes))
    probabilities = fusion(list(read.probabilities.swapaxes(0, 1)))
    table = read.known.assign(predicted=np.array(fusion.classes)[decide(probabilities, fusion.cutoffs)])
    table[[f"p_{name}" for name in fusion.classes]] = probabilities
    write_table(out, table)
    return len(table)


def _track(out: Path, params: dict[str, Any], history: list[tuple[float, float]], front: list[dict[str, Any]]) -> None:
    from foldwise.mlflow import RunRecord, evolution_metrics, explaining_failure, log_run

    record = RunRecord("evolve", params, {"fusion": evolution_metrics(history, front)}, {"kind": "tree"})
    with explaining_failure(f"The tree is finished and safe in {out}"):
        files = [out / name for name in (TREE, "tree.png", "evolution.png")]
        log_run("fusion-trees", record, files, key_of(params, history))


def _keep_earlier(tree: Path) -> None:
    if tree.exists():
        (earlier := tree.parent / "earlier").mkdir(exist_ok=True)
        tree.replace(earlier / f"fusion-{key_of(read_json(tree))}.json")
