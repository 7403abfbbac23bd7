"""The history of the trials, and which settings mattered."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

from foldwise.evaluation import COLOURS, figure

MARKS = {
    "pruned": ("x", "grey"),
    "diverged": ("v", COLOURS[5]),
    "finished": ("o", COLOURS[0]),
    "best": ("*", COLOURS[1]),
}


def draw_history(path: Path, trials: Sequence[Mapping[str, Any]]) -> None:
    table = pd.DataFrame(trials).assign(first=[trial["losses"][0] for trial in trials])
    finished = table[table["fate"].isin(["finished", "best"])]
    with figure(path, 8, 3.4) as drawn:
        first, whole = drawn.subplots(1, 2, sharex=True)
        whole.step(finished["trial"], finished["loss"].cummin(), where="post", color=COLOURS[1], linewidth=1)
        for axes, rows, column, title in (
            (first, table, "first", "First fold"),
            (whole, finished, "loss", "All folds"),
        ):
            for fate, own in rows.groupby("fate"):
                marker, colour = MARKS[str(fate)]
                axes.scatter(
                    own["trial"], own[column], 120 if fate == "best" else 30, colour, marker=marker, label=fate
                )
            axes.set(title=title, xlabel="Trial")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        first.set_ylabel("Calibrated log loss, out of fold")
        drawn.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=len(MARKS))


def draw_importances(path: Path, importances: Mapping[str, float]) -> None:
    with figure(path, 6, 1 + 0.3 * len(importances)) as drawn:
        axes = drawn.subplots()
        axes.barh(list(importances)[::-1], list(importances.values())[::-1])
        axes.set_xlabel("Importance for the first fold's loss")
