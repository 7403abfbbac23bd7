"""Maps laid on the user's image. Green supports the class and red opposes it, or else blue and orange."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

from foldwise.evaluation import figure

PALETTES = {"green-red": ["#C4161C", "#FFFFFF", "#00963F"], "colour-blind": ["#E66100", "#FFFFFF", "#0072B2"]}
DRAWN_PIXELS = 1000
MAX_OPACITY = 0.7


def draw_on_image(
    path: Path, image: Image.Image, values: np.ndarray, title: str, class_name: str, palette: str
) -> None:
    colours = LinearSegmentedColormap.from_list(palette, PALETTES[palette])
    picture = image.convert("L")
    picture.thumbnail((DRAWN_PIXELS, DRAWN_PIXELS))
    resized = np.asarray(Image.fromarray(values).resize(picture.size, Image.Resampling.BILINEAR))
    # Neighbouring pixels' gradients alternate in sign; the eye needs their local sum.
    smooth = gaussian_filter(resized, max(picture.size) / 200)
    shown = np.clip(smooth / (np.quantile(np.abs(smooth), 0.998) or np.abs(smooth).max() or 1), -1, 1)
    overlay = colours((np.sign(shown) + 1) / 2)
    overlay[..., 3] = MAX_OPACITY * np.abs(shown)
    with figure(path, 8, 0.7 + 3.6 * min(2 * picture.height / picture.width, 1.3), with_svg=False) as drawn:
        axes = drawn.subplots()
        axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
        axes.imshow(overlay)
        axes.set_axis_off()
        add_title(drawn, title)
        bar = drawn.colorbar(ScalarMappable(Normalize(-1, 1), colours), ax=axes, shrink=0.8, ticks=[-1, 0, 1])
        bar.set_ticklabels(["opposes", "", "supports"])
        bar.set_label(f"Evidence for '{class_name}'", labelpad=-25)


def add_title(drawn: Figure, title: str) -> None:
    drawn.suptitle("\n".join(textwrap.fill(line, 105) for line in title.splitlines()), fontsize=10)
