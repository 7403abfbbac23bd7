"""Image files of every kind that is read, each as an upright picture in 8-bit RGB."""

import io
import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from foldwise.cohort.errors import InputError
from foldwise.cohort.sources import Source, content_of

PILLOW_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".dcm", ".dicom", ".pdf"}
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha", ".mhd")
# A folder's listing takes these in, so that they are refused by name and not passed over.
REFUSED_SUFFIXES = (*VOLUME_SUFFIXES, ".gif", ".heic", ".jp2")
MAX_PIXELS = 80_000_000
EXIF_ORIENTATION = 0x0112
DICOM_MARK = slice(128, 132)
DRAWN_PDF_DPI, POINTS_AN_INCH = 200, 72
# PDFium must never be entered by two threads, even for different documents.
_PDFIUM = threading.Lock()


def read_image(source: Source) -> Image.Image:
    """Transparency is laid on white."""
    content = content_of(source)
    with _explained(source):
        if content[DICOM_MARK] == b"DICM":
            return _read_dicom(content, source)
        if content.startswith(b"%PDF"):
            return _read_pdf(content, source)
        image: Image.Image = Image.open(io.BytesIO(content), formats=PILLOW_FORMATS)
        # A phone's JPEG may carry a second frame that is only a preview.
        _check_size(source, *image.size, 1 if image.format == "MPO" else getattr(image, "n_frames", 1))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(_stretched(np.asarray(image)))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image if image.mode == "RGB" else image.convert("RGB")


def aspect_of(file: Path) -> float:
    """Width over height of the upright image, from the file's header."""
    with _explained(file):
        if (opening := _opening(file))[DICOM_MARK] == b"DICM":
            header = _dicom_header(file)
            if "Rows" in header:
                return header.Columns / header.Rows
            return float(np.divide(*read_image(file).size))
        if opening.startswith(b"%PDF"):
            with _only_page(content_of(file), file) as page:
                return page.get_width() / page.get_height()
        with Image.open(file, formats=PILLOW_FORMATS) as image:
            # Pillow decodes a whole PNG to look for EXIF, and reports a TIFF's size as already upright.
            is_turned = "exif" in image.info and image.getexif().get(EXIF_ORIENTATION, 1) >= 5
            return image.height / image.width if is_turned else image.width / image.height


def is_dicom(file: Path) -> bool:
    return file.is_file() and _opening(file)[DICOM_MARK] == b"DICM"


def dicom_patient(file: Path) -> str:
    with _explained(file):
        return str(_dicom_header(file).get("PatientID") or "")


def _opening(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(DICOM_MARK.stop)


def _dicom_header(file: Path) -> Any:
    import pydicom

    warnings.filterwarnings("ignore", module="pydicom")
    return pydicom.dcmread(file, stop_before_pixels=True)


def _read_dicom(content: bytes, name: Source) -> Image.Image:
    """As a viewer shows it: through its stored window, with white as bright."""
    import pydicom
    from pydicom import pixels

    warnings.filterwarnings("ignore", module="pydicom")
    dataset = pydicom.dcmread(io.BytesIO(content))
    if dataset.get("MIMETypeOfEncapsulatedDocument") == "application/pdf":
        return _read_pdf(dataset.EncapsulatedDocument, name)
    if "Rows" not in dataset:
        raise InputError(f"{name} is a DICOM file without an image, such as a waveform or a report. Leave it out.")
    _check_size(name, dataset.Columns, dataset.Rows, int(dataset.get("NumberOfFrames") or 1))
    if not pixels.get_decoder(syntax := dataset.file_meta.TransferSyntaxUID).is_available:
        raise InputError(f"{name} is compressed as {syntax.name}. Run `pip install pylibjpeg[all]` to read that.")
    values, kind = dataset.pixel_array, dataset.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, dataset)[..., :3]
    elif kind.startswith("MONOCHROME") and (dataset.get("WindowWidth") or "VOILUTSequence" in dataset):
        values = pixels.apply_voi_lut(pixels.apply_modality_lut(values, dataset), dataset)
    values = values if values.dtype == np.uint8 else _stretched(values)
    return Image.fromarray(255 - values if kind == "MONOCHROME1" else values).convert("RGB")


def _read_pdf(content: bytes, name: Source) -> Image.Image:
    """A scanned page at the scanner's own resolution, and a drawn one at a fixed one."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    with _only_page(content, name) as page:
        (width, height), scale = page.get_size(), DRAWN_PDF_DPI / POINTS_AN_INCH
        for image in page.get_objects([FPDF_PAGEOBJ_IMAGE], max_depth=1):
            left, bottom, right, top = image.get_bounds()
            if (area := (right - left) * (top - bottom)) > width * height / 2:
                # PDFium rounds the size up, so the scale stays just short of it.
                scale = math.sqrt(math.prod(image.get_px_size()) / area) * (1 - 1e-5)
        _check_size(name, width * scale, height * scale, 1)
        with closing(page.render(scale)) as bitmap:
            return bitmap.to_pil().convert("RGB")


@contextmanager
def _only_page(content: bytes, name: Source) -> Iterator[Any]:
    import pypdfium2

    with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
        _check_size(name, 0, 0, len(document))
        yield document[0]


def _stretched(values: np.ndarray) -> np.ndarray:
    """Scanners use 10 to 16 of the bits, so only the image's own range tells black from white."""
    values = np.nan_to_num(values.astype(np.float32))
    return ((values - values.min()) * (255 / (np.ptp(values) or 1))).round().astype(np.uint8)


def _check_size(name: Source, width: float, height: float, pages: int) -> None:
    if pages > 1:
        raise InputError(f"{name} has several pages or frames. Save each as a file of its own.")
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


@contextmanager
def _explained(name: Source) -> Iterator[None]:
    if str(name).lower().endswith(VOLUME_SUFFIXES):
        raise InputError(f"{name} is a volume. Export the slices that you want as images.")
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has more than {MAX_PIXELS // 10**6} megapixels, the limit. Scale it down.") from error
    # Between them, the three decoders raise nearly every kind of error for a damaged file.
    except Exception as error:
        raise InputError(
            f"{name} is damaged, or not a PNG, JPEG, TIFF, BMP, WebP, DICOM or PDF image. "
            "Export it again, or leave it out."
        ) from error
