"""How an image file becomes a network's input: the same for training, prediction and serving."""

import hashlib
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import numpy as np
from PIL import Image
from pydantic import Field

from foldwise.cohort.copies import thumbnail
from foldwise.cohort.errors import InputError
from foldwise.cohort.image_files import aspect_of, read_image
from foldwise.cohort.regions import at_site, blanked, for_sites, in_pixels, kept_box
from foldwise.cohort.settings import ImageSettings, Region, Settings
from foldwise.cohort.sources import Decoded, Source


class ImageReader(Settings):
    """Scales an image into a fixed frame without distortion, and pads it with its own background."""

    kind: Literal["images"] = "images"
    width: int = Field(ge=1, le=65_536)
    height: int = Field(ge=1, le=65_536)
    regions: tuple[Region, ...] = Field((), exclude_if=lambda regions: not regions)

    @classmethod
    def for_files(cls, files: Sequence[Path], sites: Sequence[str | None], settings: ImageSettings) -> Self:
        """A frame with the median aspect of what is kept of the files."""
        regions, aspects = for_sites(settings.regions, filter(None, sites)), []
        boxes = {site: kept_box(at_site(regions, site)) for site in set(sites)}
        for file, (left, top, right, bottom) in zip(files, map(boxes.__getitem__, sites), strict=True):
            # An unreadable file is reported when it is decoded.
            with suppress(InputError):
                aspects.append(aspect_of(file) * (right - left) / (bottom - top))
        stretch = math.sqrt(np.median(aspects or [1.0]))
        width, height = (max(32, 8 * round(settings.size * factor / 8)) for factor in (stretch, 1 / stretch))
        return cls(width=width, height=height, regions=regions)

    def at(self, site: str | None) -> Self:
        """For the files of one site."""
        return self.model_copy(update={"regions": at_site(self.regions, site)})

    def read(self, source: Source, identify: bool = False) -> Decoded:
        """To `identify` a large scan takes as long as to decode it."""
        image = read_image(source)
        inside, (rows, columns) = self._inside(self.visible(image), Image.Resampling.BILINEAR)
        frame = np.empty((1, self.height, self.width, 3), np.uint8)
        if inside.shape != frame.shape[1:]:
            frame[:] = background(inside)
        frame[0, rows, columns] = inside
        if not identify:
            return Decoded(frame)
        (digest := hashlib.sha256(repr(image.size).encode())).update(image.tobytes())
        return Decoded(frame, digest.hexdigest(), thumbnail=thumbnail(image))

    def visible(self, image: Image.Image) -> Image.Image:
        """What a picture of it may show."""
        return blanked(image, at_site(self.regions, None))

    def framed_mask(self, mask: Image.Image) -> np.ndarray:
        frame = np.zeros((self.height, self.width), bool)
        inside, place = self._inside(mask, Image.Resampling.NEAREST)
        frame[place] = inside
        return frame

    def unframed(self, values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """A map of the frame on the pixels of the user's image, with zero where that was cropped away."""
        (left, top, right, bottom), place = self._placing(size)
        whole = Image.new("F", size)
        inside = Image.fromarray(values[place]).resize((right - left, bottom - top), Image.Resampling.BILINEAR)
        whole.paste(inside, (left, top))
        return np.asarray(whole)

    def _inside(self, image: Image.Image, resampling: Image.Resampling) -> tuple[np.ndarray, tuple[slice, slice]]:
        kept, (rows, columns) = self._placing(image.size)
        size = columns.stop - columns.start, rows.stop - rows.start
        return np.asarray(image.resize(size, resampling, kept)), (rows, columns)

    def _placing(self, size: tuple[int, int]) -> tuple[tuple[int, int, int, int], tuple[slice, slice]]:
        """The box that is kept of an image of this size, and its rows and columns in the frame."""
        kept = in_pixels(kept_box(at_site(self.regions, None)), size)
        sides = kept[2] - kept[0], kept[3] - kept[1]
        width, height = (max(1, round(side * min(self.width / sides[0], self.height / sides[1]))) for side in sides)
        left, top = (self.width - width) // 2, (self.height - height) // 2
        return kept, (slice(top, top + height), slice(left, left + width))


def background(pixels: np.ndarray) -> np.ndarray:
    """The median colour of an image's margins: blank paper, or the skin round a lesion."""
    rim = max(1, min(pixels.shape[:2]) // 16)
    margins = (pixels[:rim], pixels[-rim:], pixels[:, :rim], pixels[:, -rim:])
    return np.median(np.concatenate([m.reshape(-1, 3) for m in margins]), axis=0).astype(np.uint8)
