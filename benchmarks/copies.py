"""How many scans that were saved again are caught, and how many different ones are taken for copies.

python -m benchmarks.copies

Every fifth image gets a copy at 0.4 to 1.6 times its size, as a JPEG of quality 40 to 95.
"""

import io

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.common import data_folder
from foldwise.cohort.copies import near_copies, thumbnail
from foldwise.cohort.image_files import read_image


def saved_again(image, generator):
    scale, resampling = generator.uniform(0.4, 1.6), generator.choice(["BILINEAR", "BICUBIC", "LANCZOS", "BOX"])
    resized = image.resize([round(side * scale) for side in image.size], Image.Resampling[resampling])
    resized.save(content := io.BytesIO(), "JPEG", quality=int(generator.integers(40, 96)))
    return Image.open(content)


def main():
    for name in ("ecg/ptbxl.csv", "ecg/multan.csv", "skin/manifest.csv"):
        manifest, generator = pd.read_csv(path := data_folder() / name), np.random.default_rng(1)
        originals, copies = [], []
        for number, file in enumerate(manifest["path"]):
            originals.append(thumbnail(image := read_image(path.parent / file)))
            copies += [thumbnail(saved_again(image, generator))] if number % 5 == 0 else []
        planted = {(5 * number, len(originals) + number) for number in range(len(copies))}
        caught, alike = planted & near_copies(originals + copies), near_copies(originals)
        apart = [pair for pair in alike if manifest["group"][list(pair)].nunique() > 1]
        print(
            f"{name}: {len(caught)} of {len(planted)} copies caught; among the {len(originals)} originals, "
            f"{len(alike)} pairs look alike, {len(apart)} of them of different groups",
            *sorted(apart)[:5],
        )


if __name__ == "__main__":
    main()
