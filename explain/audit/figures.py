"""The audit's curves."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import MaxNLocator, NullFormatter

from foldwise.evaluation import COLOURS, figure
from foldwise.explain.audit.measures import MEASURES
from foldwise.explain.methods import RANDOM

COLUMNS = 3
DASHES = ("-", "--", "-.")


def mean_curves(records: pd.DataFrame) -> pd.DataFrame:
    """measure, method, k and value, as means over the cases."""
    return records.dropna(subset="k").groupby(["measure", "method", "k"], sort=False)["value"].mean().reset_index()


def draw_audit(path: Path, curves: pd.DataFrame) -> None:
    measures = [name for name in MEASURES if name in set(curves["measure"])]
    methods = [name for name in dict.fromkeys(curves["method"][curves["measure"].isin(measures)]) if name != RANDOM]
    styles: dict[str, dict] = {
        name: {"color": COLOURS[i % len(COLOURS)], "linestyle": DASHES[i % 3]} for i, name in enumerate(methods)
    }
    styles[RANDOM] = {"color": "grey", "linestyle": ":"}
    columns = 2 if len(measures) == 4 else COLUMNS
    rows = -(-len(measures) // columns)
    with figure(path, 9, 0.4 + 2.4 * rows) as drawn:
        for number, measure in enumerate(measures, start=1):
            axes, better = drawn.add_subplot(rows, columns, number), MEASURES[measure].better
            own = curves[curves["measure"] == measure]
            for method, line in own.groupby("method"):
                axes.plot(line["k"], line["value"], marker=".", label=method, **styles[method])
            axes.set(xlabel=MEASURES[measure].axis, yscale="log" if measure.startswith("r") else "linear")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.set_title(f"{MEASURES[measure].title} ({'higher' if better > 0 else 'lower'} is better)", fontsize=9)
        drawn.legend(*drawn.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=7)


def draw_sampling(path: Path, curves: pd.DataFrame) -> None:
    with figure(path, 8, 3.2) as drawn:
        axes = drawn.subplots()
        for (name, line), marker in zip(curves.groupby("method"), "os^vD", strict=False):
            axes.plot(line["k"], line["value"], marker=marker, label=name)
        axes.set(xlabel="Samples", ylabel="Correlation between two seeds", xticks=curves["k"].unique())
        drawn.legend(loc="outside right center")
