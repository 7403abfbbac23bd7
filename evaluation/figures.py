"""What all figures share, and the risk over time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from foldwise.cohort import atomic

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
_STYLE = {
    "text.parse_math": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
    "svg.hashsalt": "foldwise",
}


@contextmanager
def figure(path: Path, width: float, height: float, with_svg: bool = True) -> Iterator[Figure]:
    """Draw a figure in the house style, where users' names are never read as mathematics, and save it."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        drawn = Figure((width, height), dpi=130, layout="constrained")
        yield drawn
        with atomic(path) as partial:
            drawn.savefig(partial)
        if with_svg:
            drawn.set_layout_engine("none")
            with atomic(path.with_suffix(".svg")) as partial:
                drawn.savefig(partial, metadata={"Date": None})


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
