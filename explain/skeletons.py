"""A window's map as a coloured skeleton, and as an animation. Warmer joints support the class more."""

from pathlib import Path

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from PIL import Image, ImageDraw

from foldwise.cohort import RATE, Layout, atomic
from foldwise.evaluation import figure
from foldwise.explain.drawing import add_title

THRESHOLD = 0.3
LEVELS = (-1, THRESHOLD / 2, THRESHOLD, 2 * THRESHOLD, 1)
PALETTES = {
    "green-red": ["#00963F", "#F2D600", "#F58220", "#C4161C"],
    "colour-blind": ["#F0F0F0", "#9ECAE1", "#3182BD", "#08204B"],
}
SIDE, MAX_ANIMATED_FRAMES = 400, 150


def draw_on_skeleton(
    path: Path, window: np.ndarray, layout: Layout, values: np.ndarray, title: str, class_name: str, palette: str
) -> None:
    """The mean pose with each joint's path, each joint's value, and the values (frames x joints) over time."""
    pose, colours, shown = window.mean(axis=0), _colours(palette), _scaled(values.mean(axis=0))
    with figure(path, 9, 5, with_svg=False) as drawn:
        body, bars, course = drawn.subplots(1, 3)
        body.plot(window[..., 0], window[..., 1], color="#B8C4CE", linewidth=0.6, zorder=0)
        bones = np.stack([pose, pose[list(layout.parent_indices)]])
        body.plot(bones[..., 0], bones[..., 1], color="#444444", zorder=1)
        body.scatter(*pose.T, s=130, c=colours.to_rgba(shown), edgecolors="#444444", zorder=2)
        body.set_aspect("equal", "datalim")
        body.set_axis_off()
        bars.barh(layout.joints, shown, color=colours.to_rgba(shown), edgecolor="#444444", linewidth=0.5)
        bars.set(xlim=(-1, 1), ylim=(len(shown) - 0.5, -0.5), xlabel="Relative to the strongest joint")
        extent = (0, len(window) / RATE, len(shown), 0)
        course.imshow(colours.to_rgba(_scaled(values).T), aspect="auto", extent=extent, interpolation="nearest")
        course.set(yticks=[], xlabel="Seconds")
        add_title(drawn, title)
        drawn.colorbar(colours, ax=course, shrink=0.8, label=f"Support for '{class_name}'; negative values oppose it")


def animate(path: Path, window: np.ndarray, layout: Layout, values: np.ndarray, palette: str) -> None:
    """A GIF in real time. Matplotlib would take ten times as long for these few lines."""
    low, high = window.min(axis=(0, 1)), window.max(axis=(0, 1))
    points = SIDE / 2 + (window - (low + high) / 2) * (1, -1) * 0.9 * SIDE / ((high - low).max() or 1)
    colours = _colours(palette).to_rgba(_scaled(values), bytes=True)
    step = -(-len(window) // MAX_ANIMATED_FRAMES)
    frames = []
    for pose, fills in zip(points[::step].tolist(), colours[::step].tolist(), strict=True):
        frames.append(Image.new("P", (SIDE, SIDE), "white"))
        pen = ImageDraw.Draw(frames[-1])
        for point, parent in zip(pose, layout.parent_indices, strict=True):
            pen.line([*point, *pose[parent]], "#444444", 3)
        for point, fill in zip(pose, fills, strict=True):
            pen.circle(point, 8, tuple(fill[:3]), "#444444")
    with atomic(path) as partial:
        frames[0].save(partial, save_all=True, append_images=frames[1:], duration=1000 * step / RATE, loop=0)


def _colours(palette: str) -> ScalarMappable:
    return ScalarMappable(BoundaryNorm(LEVELS, len(LEVELS) - 1, clip=True), ListedColormap(PALETTES[palette]))


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max() or 1)
