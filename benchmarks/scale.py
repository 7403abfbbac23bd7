"""Time and peak memory at 2,000 and 20,000 images of 320 x 200 pixels, which decode to 0.4 and 3.8 GB.

python -m benchmarks.scale
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.processes import command

STUDY = {"recipes": "[tiny-cnn]", "training.epochs": 1, "split.folds": 2, "explain.cases": 0}


def write_images(folder, count):
    generator, rows = np.random.default_rng(0), []
    for number in range(count):
        coarse = generator.integers(200, size=(10, 16, 3), dtype=np.uint8) + 8 * (number % 2)
        Image.fromarray(coarse).resize((320, 200)).save(folder / f"{number}.jpg")
        rows.append((f"{number}.jpg", number % 2, f"p{number // 2}"))
    return pd.DataFrame(rows, columns=["path", "label", "group"])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        manifest = write_images(folder := Path(scratch), 20_000)
        for count in (2000, 20_000):
            manifest[:count].to_csv(data := folder / f"{count}.csv", index=False)
            for words, settings in (
                (("check", data), {}),
                (("run", data, "--out", count), STUDY),
                (("predict", count, data), {}),
            ):
                seconds, memory = command(folder, *words, **settings)
                print(f"{words[0]} of {count} images: {seconds:.0f} s, {memory:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
