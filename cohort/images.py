"""How an image file becomes a network's input: the same for training, prediction and serving."""

import hashlib
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, Self

import numpy as np
from PIL import Image, ImageOps

from foldwise.cohort.errors import InputError
from foldwise.cohort.settings import ImageSettings, Settings
from foldwise.cohort.sources import Decoded, Source, content_of

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
IMAGE_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
MAX_PIXELS = 80_000_000
EXIF_ORIENTATION = 0x0112


class ImageReader(Settings):
    """Scales an image into a fixed frame without distortion, and pads it with its own background."""

    kind: Literal["images"] = "images"
    width: int
    height: int

    @classmethod
    def for_files(cls, files: Sequence[Path], settings: ImageSettings) -> Self:
        """A frame with the files' median aspect."""
        aspects = []
        for file in files:
            # An unreadable file is reported when it is decoded.
            with suppress(InputError), _opened(file, file) as image:
                is_turned = _stored_orientation(image) >= 5
                aspects.append(image.height / image.width if is_turned else image.width / image.height)
        stretch = math.sqrt(np.median(aspects or [1.0]))
        width, height = (max(32, 8 * round(settings.size * factor / 8)) for factor in (stretch, 1 / stretch))
        return cls(width=width, height=height)

    def read(self, source: Source) -> Decoded:
        image = read_image(source)
        digest = hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest()
        left, top, right, bottom = self.box(image.size)
        pixels = np.asarray(image.resize((right - left, bottom - top), Image.Resampling.BILINEAR))
        frame = np.empty((1, self.height, self.width, 3), np.uint8)
        if pixels.shape != frame.shape[1:]:
            frame[:] = background(pixels)
        frame[0, top:bottom, left:right] = pixels
        return Decoded(frame, digest)

    def box(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of an image of this size within the frame."""
        scale = min(self.width / size[0], self.height / size[1])
        width, height = (max(1, round(side * scale)) for side in size)
        left, top = (self.width - width) // 2, (self.height - height) // 2
        return left, top, left + width, top + height


def read_image(source: Source) -> Image.Image:
    """The upright image in 8-bit RGB, with transparency laid on white."""
    with _opened(io.BytesIO(content_of(source)), source) as stored:
        # A phone's JPEG may carry a second frame that is only a preview.
        if getattr(stored, "n_frames", 1) > 1 and stored.format != "MPO":
            raise InputError(f"{source} has several pages or frames. Save each as a file of its own.")
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith(("I", "F")):
            # Scanners use 10 to 16 of the bits, so only the image's own range tells black from white.
            values = np.nan_to_num(np.asarray(image, np.float32))
            scaled = (values - values.min()) * (255 / (np.ptp(values) or 1))
            image = Image.fromarray(scaled.round().astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("RGB")


def background(pixels: np.ndarray) -> np.ndarray:
    """The median colour of an image's margins: blank paper, or the skin round a lesion."""
    rim = max(1, min(pixels.shape[:2]) // 16)
    margins = (pixels[:rim], pixels[-rim:], pixels[:, :rim], pixels[:, -rim:])
    return np.median(np.concatenate([m.reshape(-1, 3) for m in margins]), axis=0).astype(np.uint8)


def _stored_orientation(image: Image.Image) -> int:
    # Pillow decodes a whole PNG to look for EXIF, and reports a TIFF's size as already upright.
    return image.getexif().get(EXIF_ORIENTATION, 1) if "exif" in image.info else 1


@contextmanager
def _opened(file: Path | io.BytesIO, name: Source) -> Iterator[Image.Image]:
    too_large = f"{name} has more than {MAX_PIXELS // 10**6} megapixels, the limit. Scale it down."
    try:
        with Image.open(file, formats=IMAGE_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{name} is damaged, or not a PNG, JPEG, TIFF, BMP or WebP image. Export it again, or leave it out."
        ) from error
