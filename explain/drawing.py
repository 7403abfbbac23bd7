"""Maps laid on the user's image, or on the skeleton. Green supports the class and red opposes it."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

from foldwise.cohort.poses.layouts import Layout
from foldwise.evaluation.figures import figure

EVIDENCE = LinearSegmentedColormap.from_list("evidence", ["#C4161C", "#FFFFFF", "#00963F"])
DRAWN_PIXELS = 1000
MAX_OPACITY = 0.7


def draw_on_image(path: Path, image: Image.Image, values: np.ndarray, title: str, class_name: str) -> None:
    picture = image.convert("L")
    picture.thumbnail((DRAWN_PIXELS, DRAWN_PIXELS))
    resized = np.asarray(Image.fromarray(values).resize(picture.size, Image.Resampling.BILINEAR))
    # Neighbouring pixels' gradients alternate in sign; the eye needs their local sum.
    smooth = gaussian_filter(resized, max(picture.size) / 200)
    shown = np.clip(smooth / (np.quantile(np.abs(smooth), 0.998) or np.abs(smooth).max() or 1), -1, 1)
    overlay = EVIDENCE((np.sign(shown) + 1) / 2)
    overlay[..., 3] = MAX_OPACITY * np.abs(shown)
    with figure(path, 8, 0.7 + 7 * min(picture.height / picture.width, 1.2)) as drawn:
        axes = drawn.subplots()
        axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
        axes.imshow(overlay)
        axes.set_axis_off()
        _label(drawn, title, class_name)


def draw_on_skeleton(
    path: Path, window: np.ndarray, layout: Layout, values: np.ndarray, title: str, class_name: str
) -> None:
    """The mean pose, with each joint's path during the window."""
    pose, shown = window.mean(axis=0), values / (np.abs(values).max() or 1)
    with figure(path, 8, 5) as drawn:
        body, bars = drawn.subplots(1, 2)
        body.plot(window[..., 0], window[..., 1], color="#B8C4CE", linewidth=0.6, zorder=0)
        bones = np.stack([pose, pose[list(layout.parent_indices)]])
        body.plot(bones[..., 0], bones[..., 1], color="#444444", zorder=1)
        body.scatter(*pose.T, s=130, c=shown, cmap=EVIDENCE, vmin=-1, vmax=1, edgecolors="#444444", zorder=2)
        body.set_aspect("equal", "datalim")
        body.set_axis_off()
        bars.barh(layout.joints, shown, color=EVIDENCE((shown + 1) / 2), edgecolor="#444444", linewidth=0.5)
        bars.set(xlim=(-1, 1), ylim=(len(shown) - 0.5, -0.5), xlabel="Relative to the strongest joint")
        _label(drawn, title, class_name)


def _label(drawn: Figure, title: str, class_name: str) -> None:
    drawn.suptitle("\n".join(textwrap.fill(line, 105) for line in title.splitlines()), fontsize=10)
    bar = drawn.colorbar(ScalarMappable(Normalize(-1, 1), EVIDENCE), ax=drawn.axes, shrink=0.8, ticks=[-1, 0, 1])
    bar.set_ticklabels(["opposes", "", "supports"])
    bar.set_label(f"Evidence for '{class_name}'", labelpad=-25)
