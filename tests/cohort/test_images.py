import numpy as np
import pytest
from PIL import Image

from foldwise import InputError
from foldwise.cohort import ImageSettings
from foldwise.cohort.images import ImageReader, read_image

GREY = np.linspace(0, 255, 24 * 48).reshape(24, 48).round().astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        *((f"a.{suffix}", Image.fromarray(GREY)) for suffix in ("png", "tif", "bmp")),
        ("palette.png", Image.fromarray(GREY).convert("P")),
        ("cmyk.tif", Image.fromarray(GREY).convert("CMYK")),
        ("twelve-bit.png", Image.fromarray(GREY.astype(np.uint16) * 16)),
        ("ink-as-alpha.png", Image.fromarray(np.dstack([np.zeros_like(GREY), 255 - GREY]))),
    ],
)
def test_one_picture_reads_the_same_however_it_is_stored(name, image, tmp_path):
    image.save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), np.dstack([GREY] * 3))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_exif_rotation_is_applied_to_pixels_and_aspect(suffix, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert np.array_equal(np.asarray(read_image(path))[..., 0], GREY)
    reader = ImageReader.for_files([path], ImageSettings(size=68))
    assert (reader.width, reader.height) == (96, 48)


def test_another_aspect_is_padded_not_stretched(tmp_path):
    pixels = np.full((40, 40), 200, np.uint8)
    pixels[10:30, 10:30] = 0
    Image.fromarray(pixels).save(tmp_path / "a.png")
    dark = ImageReader(width=80, height=40).read(tmp_path / "a.png").items[0, ..., 0] < 200
    assert dark.sum() == 400 and dark[10:30, 30:50].all()


def test_unusable_files_are_refused_by_name(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "pages.tif", save_all=True, append_images=[Image.fromarray(GREY)])
    Image.new("1", (9100, 8800)).save(tmp_path / "huge.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "huge.png").read_bytes()[:20])
    for name, cause in {"pages.tif": "several pages", "huge.png": "megapixels", "cut.png": "damaged"}.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_image(tmp_path / name)
