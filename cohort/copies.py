"""Files that hold the same scan, identical or saved again. Their groups become one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet

from foldwise.cohort.errors import Problems
from foldwise.cohort.tables import row_list

THUMBNAIL_SIDE, SKETCH_SIZE = 48, 768
NEIGHBOURS = 7
MAX_RATIO = 0.4
"""Of a copy's distance to that of the last neighbour. Printouts on one grid are all alike, but none stands out so."""
MAX_DISTANCE, MAX_DISTANCE_AMONG_FEW = 0.5, 0.15
ROWS_AT_ONCE = 256


def thumbnail(image: Image.Image) -> bytes:
    return image.convert("L").resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.HAMMING).tobytes()


def near_copies(thumbnails: Sequence[bytes]) -> set[tuple[int, int]]:
    """Pairs of images that are far nearer to each other than to the rest."""
    if (count := len(thumbnails)) < 2:
        return set()
    starts, last, pairs = range(0, count, ROWS_AT_ONCE), min(NEIGHBOURS, count - 1), set()
    # A random projection keeps distances to within a few percent.
    projection = np.random.default_rng(0).standard_normal((THUMBNAIL_SIDE**2, SKETCH_SIZE), np.float32)
    sketches = np.empty((count, SKETCH_SIZE), np.float32)
    for start in starts:
        pixels = np.frombuffer(b"".join(thumbnails[start : start + ROWS_AT_ONCE]), np.uint8).reshape(
            -1, len(projection)
        )
        sketch = (pixels - pixels.mean(axis=1, keepdims=True, dtype=np.float32)) @ projection
        sketches[start : start + len(sketch)] = sketch / np.linalg.norm(sketch, axis=1, keepdims=True).clip(1e-9)
    for start in starts:
        likeness = sketches[start : start + ROWS_AT_ONCE] @ sketches.T
        usual = 2 - 2 * np.partition(likeness, -1 - last, axis=1)[:, -1 - last]
        squared = (
            np.minimum(MAX_RATIO**2 * usual, MAX_DISTANCE**2) if count > 2 * NEIGHBOURS else MAX_DISTANCE_AMONG_FEW**2
        )
        for row, other in np.argwhere(1 - squared / 2 < likeness.T).tolist():
            pairs.add((min(row, start + other), max(row, start + other)))
    return {pair for pair in pairs if pair[0] != pair[1]}


def join_copies(samples: pd.DataFrame, finds_near: bool, problems: Problems) -> list[str]:
    """A joined group is named after the first of its parts. Takes the `thumbnail` column out, and returns notes."""
    joined, samples["stated_group"] = DisjointSet(samples["group"]), samples["group"]
    copies, notes = samples[samples.duplicated("digest", keep=False)], []
    for _, same in copies.groupby("digest"):
        if same["label"].nunique() > 1:
            listed = ", ".join(f"{row.path} ({row.label})" for row in same.itertuples())
            problems.append(f"Identical files have different labels: {listed}. Correct or remove them.")
        for group in same["group"]:
            joined.merge(same["group"].iloc[0], group)
    if len(copies):
        notes.append(f"{len(copies)} files have an identical copy.")
    distinct = samples.pop("thumbnail")[~samples.duplicated("digest")].dropna()
    pairs = [sorted(distinct.index[list(pair)]) for pair in near_copies(list(distinct) * finds_near)]
    for pair in pairs:
        joined.merge(*samples["group"][pair])
    if pairs:
        alike = f"{len(pairs)} pair{'s' * (len(pairs) > 1)} of files, such as {row_list(min(pairs))}"
        notes.append(f"The same scan seems saved again in {alike}; if not, set data.near_copies=false.")
    if disputed := [pair for pair in pairs if samples["label"][pair].nunique() > 1]:
        notes.append(f"The labels differ in {len(disputed)} of those pairs, such as {row_list(min(disputed))}.")
    names = {group: first for subset in joined.subsets() for first in [min(subset)] for group in subset}
    samples["group"] = samples["group"].map(names)
    merged = f", which leaves {joined.n_subsets} groups of {len(names)}" * (joined.n_subsets < len(names))
    return [" ".join([*notes, f"Copies stay in one group{merged}."])] if notes else []
