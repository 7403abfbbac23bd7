import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scans import write_scans

from foldwise import InputError
from foldwise.cohort.copies import near_copies, thumbnail
from foldwise.pipeline import check


def saved_again(image, scale, quality):
    image.resize([round(side * scale) for side in image.size], Image.Resampling.LANCZOS).save(
        content := io.BytesIO(), "JPEG", quality=quality
    )
    return Image.open(content)


def test_a_scan_saved_again_joins_its_group_and_cant_straddle_a_split(tmp_path):
    manifest = write_scans(tmp_path, 60)
    saved_again(Image.open(tmp_path / manifest["path"][0]), 2, 90).save(tmp_path / "again.png")
    manifest.loc[len(manifest)] = ["again.png", "normal", "someone else", "train", 0, 0]
    manifest.to_csv(tmp_path / "manifest.csv", index=False)
    with pytest.raises(InputError, match=r"both train and test.*someone else, which share a scan"):
        check(tmp_path / "manifest.csv")
    assert check(tmp_path / "manifest.csv", settings={"data.near_copies": False})["groups"] == 61
    manifest.drop(columns="split").to_csv(tmp_path / "manifest.csv", index=False)
    summary = check(tmp_path / "manifest.csv")
    assert summary["groups"] == 60 and "rows 2, 74" in summary["notes"][0]


def test_flat_images_are_no_copies_of_each_other():
    assert not near_copies([thumbnail(Image.new("L", (60, 60), shade)) for shade in range(20)])


def test_real_ecgs_on_one_grid_are_told_from_their_copies(real_data):
    images = [
        Image.open(real_data / "ecg" / path).convert("RGB")
        for path in pd.read_csv(real_data / "ecg" / "ptbxl.csv")["path"][:200]
    ]
    generator = np.random.default_rng(0)
    copies = [saved_again(image, generator.uniform(0.5, 1.5), int(generator.integers(50, 95))) for image in images[:40]]
    assert near_copies([thumbnail(image) for image in images + copies]) == {(index, 200 + index) for index in range(40)}
