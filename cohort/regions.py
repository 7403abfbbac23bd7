"""Parts of a printout that no network or picture may show, such as a name or the machine's own diagnosis."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from foldwise.cohort.errors import InputError, suggest
from foldwise.cohort.settings import Box, Region
from foldwise.cohort.tables import plain_name

WHOLE: Box = (0, 0, 1, 1)
FILL_SAMPLES = (64, 64)


def for_sites(regions: Sequence[Region], sites: Iterable[str]) -> tuple[Region, ...]:
    """Add the sites with nothing to hide, so that a later file's unknown site can be told from them."""
    present, named = _by_plain_name(sites), _by_plain_name(region.site for region in regions)
    if unknown := [name for plain, name in named.items() if plain not in present]:
        cure = suggest(unknown[0], present.values()) if present else "Add a `site` column, or drop the region's site."
        raise InputError(f"images.regions: no sample is from the site '{unknown[0]}'. {cure}")
    return (*regions, *(Region(site=present[plain]) for plain in sorted(present) if named and plain not in named))


def at_site(regions: Sequence[Region], site: str | None) -> tuple[Region, ...]:
    """Those that hold there, without their site. Guessing the site could leave a name in sight, so it must be known."""
    named = _by_plain_name(region.site for region in regions)
    plain = plain_name(site) if site else next(iter(named)) if len(named) == 1 else None
    if named and not plain:
        raise InputError(
            f"This ensemble hides other regions at each site. Give the site ({', '.join(named.values())}) "
            "as `site` in the manifest or the request, or with --site."
        )
    if named and plain not in named:
        raise InputError(
            f"This ensemble has no regions for the site '{site}'. {suggest(str(site), named.values())} "
            "For a new site, add them: --set 'images.regions=[{site: NAME, blank: [LEFT, TOP, RIGHT, BOTTOM]}]'."
        )
    own = (region for region in regions if not region.site or plain_name(region.site) == plain)
    return tuple(region.model_copy(update={"site": None}) for region in own if region.blank or region.crop)


def kept_box(regions: Sequence[Region]) -> Box:
    """What all the crops leave."""
    corners = np.array([WHOLE, *(region.crop for region in regions if region.crop)])
    (left, top), (right, bottom) = corners[:, :2].max(axis=0).tolist(), corners[:, 2:].min(axis=0).tolist()
    if left >= right or top >= bottom:
        raise InputError("images.regions: the crops of one site don't overlap, and leave nothing. Keep one.")
    return left, top, right, bottom


def in_pixels(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Every pixel that the box touches."""
    left, top, right, bottom = (round(share * side, 6) for share, side in zip(box, size * 2, strict=True))
    return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)


def blanked(image: Image.Image, regions: Sequence[Region]) -> Image.Image:
    """At its full size, with all that is blanked or cropped away in the median colour of the rest."""
    if not regions:
        return image
    shown = Image.new("1", image.size)
    shown.paste(1, in_pixels(kept_box(regions), image.size))
    for box in (region.blank for region in regions if region.blank):
        shown.paste(0, in_pixels(box, image.size))
    colours, is_shown = (np.asarray(each.resize(FILL_SAMPLES, Image.Resampling.NEAREST)) for each in (image, shown))
    if not is_shown.any():
        raise InputError("images.regions leave nothing of the image. Give boxes as left, top, right, bottom.")
    fill = tuple(np.median(colours[is_shown], axis=0).astype(int).tolist())
    return Image.composite(image, Image.new("RGB", image.size, fill), shown)


def _by_plain_name(names: Iterable[str | None]) -> dict[str, str]:
    return {plain_name(name): name for name in names if name}
