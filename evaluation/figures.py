"""What all figures share, and the curves of a study."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from sklearn.metrics import precision_recall_curve, roc_curve

from foldwise.cohort.storage import atomic
from foldwise.evaluation.decisions import scored_classes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
_STYLE = {
    "text.parse_math": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
}


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Draw a figure in the house style, where users' names are never read as mathematics, and save it."""
    with matplotlib.rc_context(_STYLE), atomic(path) as partial:  # type: ignore[arg-type]
        drawn = Figure((width, height), dpi=130, layout="constrained")
        yield drawn
        drawn.savefig(partial)


def draw_curves(path: Path, labels: np.ndarray, models: Mapping[str, np.ndarray], classes: Sequence[str]) -> None:
    """ROC and precision-recall curves: of every model for two classes, else of the first model by class."""
    first = next(iter(models.values()))
    lines = (
        {name: (labels == 1, probabilities[:, 1]) for name, probabilities in models.items()}
        if len(classes) == 2
        else {classes[index]: (labels == index, first[:, index]) for index in scored_classes(len(classes))}
    )
    with figure(path, 8, 3.8) as drawn:
        roc, pr = drawn.subplots(1, 2)
        for hits, scores in lines.values():
            roc.plot(*roc_curve(hits, scores)[:2])
            pr.step(*precision_recall_curve(hits, scores)[1::-1], where="post")
        roc.legend(roc.get_lines(), list(lines), loc="lower right")
        roc.plot([0, 1], [0, 1], ":", color="grey")
        roc.set(title="ROC", xlabel="1 - specificity", ylabel="Sensitivity")
        pr.set(title="Precision and recall", xlabel="Sensitivity", ylabel="Precision", ylim=(0, 1.03))


def draw_risk(path: Path, timelines: Mapping[str, tuple[np.ndarray, np.ndarray]], threshold: float | None) -> None:
    """A panel for each title, with its seconds and probabilities."""
    with figure(path, 8, 0.6 + 1.3 * len(timelines)) as drawn:
        panels = drawn.subplots(len(timelines), 1, squeeze=False)[:, 0]
        for panel, (title, (seconds, risk)) in zip(panels, timelines.items(), strict=True):
            panel.plot(seconds, risk, marker="o", markersize=3)
            panel.set(ylim=(-0.05, 1.05), ylabel="Probability")
            panel.set_title(title, loc="left", fontsize=9)
            if threshold is not None:
                panel.axhline(threshold, linestyle=":", color="grey")
        panels[-1].set_xlabel("Start of the window (s)")
