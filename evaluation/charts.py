"""The figures of scored predictions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foldwise.evaluation.curves import Curves
from foldwise.evaluation.figures import COLOURS, figure
from foldwise.evaluation.scored import Scored

MAX_PANELS = 12


def draw_curves(path: Path, lines: Mapping[str, Curves], banded: int) -> None:
    """The first `banded` lines get their bands."""
    with figure(path, 8, 3.8) as drawn:
        roc, pr = drawn.subplots(1, 2)
        for index, each in enumerate(lines.values()):
            _line(roc, pd.concat([each.roc[:1] * 0, each.roc]), index, index < banded)
            _line(pr, each.pr, index, index < banded)
        roc.legend(roc.get_lines(), list(lines), loc="lower right")
        roc.plot([0, 1], [0, 1], ":", color="grey")
        roc.set(title="ROC", xlabel="1 - specificity", ylabel="Sensitivity")
        pr.set(title="Precision and recall", xlabel="Sensitivity", ylabel="Precision", ylim=(0, 1.03))


def draw_calibration(path: Path, lines: Mapping[str, Curves], decision: tuple[Curves, float] | None) -> None:
    """`decision` holds the curves of the positive class, and its prevalence."""
    with figure(path, 8 if decision else 4.5, 3.8) as drawn:
        axes = drawn.subplots(1, 1 + bool(decision), squeeze=False)[0]
        for index, each in enumerate(lines.values()):
            _line(axes[0], each.calibration, index, len(lines) == 1, marker="o", markersize=3)
        axes[0].legend(axes[0].get_lines(), list(lines), loc="upper left")
        axes[0].plot([0, 1], [0, 1], ":", color="grey")
        axes[0].set(title="Calibration", xlabel="Predicted probability", ylabel="Observed share")
        if decision:
            benefit, prevalence = decision[0].net_benefit, decision[1]
            _line(axes[1], benefit, 0, True, label="Ensemble")
            everyone = prevalence - (1 - prevalence) * benefit["x"] / (1 - benefit["x"])
            axes[1].plot(benefit["x"], everyone, "--", color=COLOURS[1], label="Treat all")
            axes[1].axhline(0, linestyle=":", color="grey", label="Treat none")
            axes[1].set(title="Decision curve", xlabel="Threshold probability", ylabel="Net benefit")
            axes[1].set_ylim(-0.15 * prevalence, 1.25 * prevalence)
            axes[1].legend(loc="upper right", ncols=3, columnspacing=0.8, handlelength=1.5)


def draw_distributions(path: Path, scored: Scored, threshold: float | None) -> None:
    """Of each scored class's probability, among its own samples and among the others."""
    shown = [1] if len(scored.classes) == 2 else list(range(min(len(scored.classes), MAX_PANELS)))
    columns = min(len(shown), 4)
    rows = -(-len(shown) // columns)
    with figure(path, 8, 0.8 + 1.9 * rows) as drawn:
        for number, index in enumerate(shown, start=1):
            axes = drawn.add_subplot(rows, columns, number)
            for is_own, style in ((True, {"alpha": 0.6}), (False, {"histtype": "step", "linewidth": 1.5})):
                values = scored.main.probabilities[(scored.labels == index) == is_own, index]
                axes.hist(values, bins=20, range=(0, 1), weights=np.full(len(values), 1 / max(len(values), 1)), **style)
            axes.set_xlabel(f"Probability of '{scored.classes[index][:20]}'")
        names = ["Samples of that class", "Other samples"]
        handles = [drawn.axes[0].patches[0], drawn.axes[0].patches[-1]]
        if threshold is not None:
            handles.append(drawn.axes[0].axvline(threshold, linestyle=":", color="black"))  # type: ignore[arg-type]
        drawn.axes[0].set_ylabel("Share of samples")
        drawn.legend(handles, [*names, "Threshold"][: len(handles)], loc="outside upper center", ncols=3)


def draw_confusion(path: Path, confusion: np.ndarray, classes: Sequence[str]) -> None:
    side = min(2.6 + 0.4 * len(classes), 8)
    with figure(path, side + 0.4, side) as drawn:
        axes = drawn.subplots()
        shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
        draw_grid(axes, shares, confusion.astype(str), classes, classes, 0)
        axes.set(xlabel="Predicted", ylabel="Label")


def draw_sites(path: Path, statistics: pd.DataFrame, matrix: Mapping[str, Any] | None) -> None:
    """Each site's inputs in boxes and, given the scores by training and test site, their ROC-AUC beside them."""
    sites, measures = sorted(set(statistics["site"])), list(statistics.columns.drop("site"))
    with figure(path, 9, 1.8 + 0.5 * min(len(sites) + bool(matrix), 12)) as drawn:
        panels = drawn.subplots(1, len(measures) + bool(matrix), width_ratios=[3] * bool(matrix) + [1] * len(measures))
        for number, (axes, measure) in enumerate(zip(panels[bool(matrix) :], measures, strict=True)):
            values = [statistics[measure][statistics["site"] == site] for site in sites]
            axes.boxplot(values, orientation="horizontal", showfliers=False, widths=0.5)
            axes.set_yticks(range(1, len(sites) + 1), [site[:24] * (number == 0) for site in sites])
            axes.set(title=measure.capitalize(), ylim=(len(sites) + 0.5, 0.5))
        if matrix:
            cells: list[list[Any]] = [
                [row[s]["roc_auc"] if isinstance(row, dict) and s in row else {} for s in sites]
                for row in matrix.values()
            ]
            areas = np.array([[cell.get("value") for cell in row] for row in cells], float)
            draw_grid(
                panels[0], areas, np.array([list(map(_with_interval, row)) for row in cells]), list(matrix), sites, 0.5
            )
            panels[0].set(title="ROC-AUC", xlabel="Tested at", ylabel="Trained at")


def _with_interval(cell: Mapping[str, float | None]) -> str:
    if cell.get("value") is None:
        return "none"
    return f"{cell['value']:.2f}" + (f"\n{cell['low']:.2f}-{cell['high']:.2f}" if cell["low"] is not None else "")


def draw_grid(
    axes: Axes, values: np.ndarray, texts: np.ndarray, rows: Sequence[str], columns: Sequence[str], low: float
) -> None:
    axes.imshow(values, cmap="Blues", vmin=low, vmax=1, aspect="auto")
    if values.size <= 400:
        for (row, column), text in np.ndenumerate(texts):
            is_dark = values[row, column] > (1 + low) / 2
            axes.text(column, row, text, ha="center", va="center", color="white" if is_dark else "black")
    axes.set_xticks(range(len(columns)), [name[:24] for name in columns], rotation=30, ha="right")
    axes.set_yticks(range(len(rows)), [name[:24] for name in rows])
    axes.spines[:].set_visible(False)


def _line(axes: Axes, curve: pd.DataFrame, index: int, has_band: bool, **style: object) -> None:
    colour = COLOURS[index % len(COLOURS)]
    axes.plot(curve["x"], curve["value"], color=colour, linestyle=("-", "--", "-.")[index % 3], **style)  # type: ignore[arg-type]
    if has_band:
        axes.fill_between(curve["x"], curve["low"], curve["high"], color=colour, alpha=0.15, linewidth=0)
