"""Synthetic ECG printouts. An abnormal one has a wide, early beat, whose place is kept as a mask."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT, LEADS = 448, 280, 3
OVERSAMPLING = 2
# Offset and width in pixels, and height as a share of the R wave: the waves P, Q, R, S and T.
NORMAL_BEAT = np.array([(-14, 3, 0.12), (-3, 1, -0.12), (0, 1.2, 1), (3, 1, -0.22), (19, 5, 0.25)])


def make_samples(folder: Path, patients: int = 300) -> Iterator[dict[str, str]]:
    generator = np.random.default_rng(0)
    for name in ("scans", "masks"):
        (folder / name).mkdir()
    for patient in range(patients):
        is_abnormal = patient % 5 < 2
        beat = NORMAL_BEAT * generator.uniform(0.8, 1.25, NORMAL_BEAT.shape)
        period, gains = generator.uniform(62, 80), generator.uniform(26, 34, LEADS)
        for visit in range(generator.choice([1, 2, 3], p=[0.7, 0.2, 0.1])):
            name = f"synthetic-{patient:03d}-{visit}.png"
            scan, mask = _draw(generator, beat, period, gains, is_abnormal)
            scan.save(folder / "scans" / name, compress_level=1)
            mask.save(folder / "masks" / name)
            label = "abnormal" if is_abnormal else "normal"
            yield {
                "path": f"scans/{name}",
                "label": label,
                "group": f"synthetic-{patient:03d}",
                "mask": f"masks/{name}",
            }


def _draw(
    generator: np.random.Generator, beat: np.ndarray, period: float, gains: np.ndarray, is_abnormal: bool
) -> tuple[Image.Image, Image.Image]:
    scan = Image.new("RGB", (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING), "#FFF8F6")
    mask = Image.new("1", (WIDTH, HEIGHT))
    pen = ImageDraw.Draw(scan)
    for line in range(0, scan.width, 14 * OVERSAMPLING):
        pen.line([(line, 0), (line, scan.height)], "#F8D8D8", 2)
        pen.line([(0, line), (scan.width, line)], "#F8D8D8", 2)
    pen.text((10, 4), "SYNTHETIC - not a patient", "#777777", font_size=20)
    x, peaks = np.arange(8, WIDTH - 8, 0.5), np.arange(generator.uniform(0, period), WIDTH, period)
    beats = [beat + np.array([peak + generator.normal(0, 1.5), 0, 0]) for peak in peaks]
    if is_abnormal:
        index = generator.integers(1, len(peaks) - 1)
        # Some are barely wider than a normal beat, so that the task has hard cases.
        place, size = peaks[index] - 0.1 * period, generator.beta(2, 1)
        beats[index] = np.array([(place, 1.2 + 5 * size, 1 + 0.4 * size), (place + 16, 6, -size)])
        ImageDraw.Draw(mask).rectangle([place - 18, 20, place + 32, HEIGHT - 10], 1)
    centres, widths, heights = np.concatenate(beats).T[:, :, None]
    for lead, gain in enumerate(gains):
        level = 70 + 82 * lead
        trace = gain * (heights * np.exp(-(((x - centres) / widths) ** 2) / 2)).sum(axis=0)
        trace += 3 * np.sin(x / 70 + generator.uniform(0, 7)) + generator.normal(0, 0.4, len(x))
        pen.line((OVERSAMPLING * np.column_stack([x, level - trace])).ravel().tolist(), "#151515", 4)
    return scan.reduce(OVERSAMPLING), mask
