"""Pictures of a tree and of the search that found it."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes

from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.ensembles.fusion.operators import OPERATORS
from foldwise.ensembles.fusion.selection import Selection
from foldwise.ensembles.fusion.tree import Tree, heading, shape
from foldwise.ensembles.settings import FusionSettings
from foldwise.evaluation import COLOURS, METRICS, figure


def draw_tree(path: Path, fusion: Fusion) -> None:
    """Leaves on the left flow into the result on the right."""
    rows, depth = _leaf_count(fusion.tree), shape(fusion.tree).depth
    label_inches = 0.08 * max(map(len, fusion.leaves)) + 0.3
    with figure(path, label_inches + 1.9 * depth + 1, 0.5 + 0.32 * rows) as drawn:
        axes = drawn.subplots()
        _draw_branch(axes, fusion.tree, fusion.leaves, 0)
        axes.set(xlim=(-label_inches / 1.9, depth + 0.5), ylim=(rows - 0.4, -0.6))
        axes.set_axis_off()


def draw_search(path: Path, selection: Selection, settings: FusionSettings) -> None:
    quality = f"{METRICS[settings.fitness].title} on the fitted rows"
    with figure(path, 8, 3.2) as drawn:
        generations, front = drawn.subplots(1, 2)
        generations.plot(range(1, len(selection.history) + 1), selection.history, label=["best", "mean"])
        generations.set(title="Fitness by generation", xlabel="Generation", ylabel=quality)
        generations.legend()
        costs, qualities, _ = zip(*selection.front, strict=True)
        front.step(costs, qualities, "o-", where="post")
        unit = "Members" if settings.cost == "members" else "Milliseconds for one input"
        front.set(title="Best tree at each cost", xlabel=unit, ylabel=quality)


def _leaf_count(tree: Tree) -> int:
    return 1 if isinstance(tree, int) else sum(map(_leaf_count, tree.children))


def _draw_branch(axes: Axes, tree: Tree, names: Sequence[str], top: int) -> tuple[float, float]:
    x, y = shape(tree).depth, top + (_leaf_count(tree) - 1) / 2
    if isinstance(tree, int):
        axes.text(
            x,
            y,
            names[tree],
            ha="right",
            va="center",
            bbox={"boxstyle": "round", "fc": "#EEF3F7", "ec": "none"},
        )
        return x, y
    for index, child in enumerate(tree.children):
        start = _draw_branch(axes, child, names, top)
        top += _leaf_count(child)
        axes.plot([start[0], x - 0.45, x], [start[1], start[1], y], color="#8A96A0", linewidth=1, zorder=0)
        if OPERATORS[tree.operator].takes == "weights":
            axes.text(x - 0.5, start[1] - 0.04, f"{tree.parameters[index]:.0%}", ha="right", va="bottom", fontsize=8)
    box = {"boxstyle": "round", "fc": COLOURS[0], "ec": "none"}
    axes.text(
        x,
        y,
        heading(tree).replace(" average", "\naverage"),
        ha="center",
        va="center",
        color="white",
        bbox=box,
    )
    return x, y
