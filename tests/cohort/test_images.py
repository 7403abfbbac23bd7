import numpy as np
import pytest
from dicoms import write_dicom
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from foldwise import InputError
from foldwise.cohort import ImageSettings
from foldwise.cohort.image_files import aspect_of, read_image
from foldwise.cohort.images import ImageReader
from foldwise.cohort.sources import Upload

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
    reader = ImageReader.for_files([path], [None], ImageSettings(size=68))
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


@pytest.mark.parametrize(
    ("pixels", "kind", "tags"),
    [
        (GREY, "MONOCHROME2", {}),
        (255 - GREY, "MONOCHROME1", {}),
        (4080 - 16 * GREY.astype(np.uint16), "MONOCHROME1", {}),
        (np.dstack([GREY] * 3), "RGB", {}),
        (
            np.where(GREY == 255, 3000, GREY.astype(np.int16) + 1000).astype(np.int16),
            "MONOCHROME2",
            {"RescaleSlope": 1, "RescaleIntercept": -1000, "WindowCenter": 128, "WindowWidth": 256},
        ),
    ],
)
def test_dicom_reads_as_a_viewer_shows_it(pixels, kind, tags, tmp_path):
    assert np.array_equal(read_image(write_dicom(tmp_path / "IM0001", pixels, kind, **tags)), np.dstack([GREY] * 3))
    assert aspect_of(tmp_path / "IM0001") == 2


@pytest.mark.parametrize("dpi", [72, 150, 300])
def test_a_scanned_pdf_gives_the_scanners_pixels_also_inside_dicom(dpi, tmp_path):
    Image.fromarray(GREY).convert("P").save(tmp_path / "a.pdf", resolution=dpi)
    content = (tmp_path / "a.pdf").read_bytes()
    write_dicom(
        tmp_path / "a.dcm", None, EncapsulatedDocument=content, MIMETypeOfEncapsulatedDocument="application/pdf"
    )
    for file in (tmp_path / "a.pdf", tmp_path / "a.dcm"):
        assert np.array_equal(read_image(file), np.dstack([GREY] * 3)) and aspect_of(file) == pytest.approx(2)


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_lossy_formats_read_nearly_the_same(suffix, tmp_path):
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}", quality=95)
    assert np.abs(np.asarray(read_image(tmp_path / f"a.{suffix}"))[..., 0] - GREY.astype(int)).max() <= 3


def test_volumes_and_other_documents_are_refused_by_name(tmp_path):
    write_dicom(tmp_path / "series.dcm", np.stack([GREY] * 3))
    write_dicom(tmp_path / "waveform.dcm", None)
    write_dicom(tmp_path / "huge.dcm", GREY, Rows=60_000, Columns=60_000)
    Image.fromarray(GREY).save(tmp_path / "pages.pdf", save_all=True, append_images=[Image.fromarray(GREY)])
    (tmp_path / "head.nii.gz").write_bytes(b"x")
    causes = {"series.dcm": "several", "waveform.dcm": "without an image", "huge.dcm": "megapixels"}
    for name, cause in (causes | {"pages.pdf": "several pages", "head.nii.gz": "volume"}).items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_image(tmp_path / name)


@given(
    st.sampled_from(["png", "jpg", "tif", "bmp", "webp", "pdf", "dcm"]),
    st.floats(0, 1),
    st.binary(max_size=6),
    st.booleans(),
)
def test_a_damaged_file_is_read_or_named(tmp_path, suffix, place, noise, is_cut):
    path = tmp_path / f"a.{suffix}"
    write_dicom(path, GREY) if suffix == "dcm" else Image.fromarray(GREY).save(path)
    start = int(place * len(content := path.read_bytes()))
    try:
        image = read_image(Upload("scan", content[:start] + noise + content[start + len(noise) :] * (not is_cut)))
    except InputError as error:
        assert str(error).startswith("scan ")
    else:
        assert image.mode == "RGB"
