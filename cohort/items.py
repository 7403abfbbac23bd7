"""Decoded inputs in one file on disk, which every training job maps instead of decoding again."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.cohort.errors import InputError
from foldwise.cohort.images import ImageReader
from foldwise.cohort.poses.reader import PoseReader
from foldwise.cohort.sources import Decoded, Source

Reader = ImageReader | PoseReader
Advance = Callable[[int, int], None]
"""Told how many steps of how many are done."""


def unobserved(done: int, total: int) -> None:
    """The progress callback of callers who don't watch."""


@dataclass(frozen=True)
class ItemFile:
    """Items (images or windows) in a flat file, sample after sample."""

    path: Path
    item_shape: tuple[int, ...]
    dtype: str

    def open(self) -> np.ndarray:
        return np.memmap(self.path, self.dtype, "r").reshape(-1, *self.item_shape)


def sites_of(samples: pd.DataFrame) -> list[str | None]:
    return [site if isinstance(site, str) else None for site in samples.get("site", [None] * len(samples))]


def decode_all(reader: Reader, samples: pd.DataFrame, identify: bool = False) -> Iterator[Decoded | InputError]:
    """Decode each `file` in order on all cores, holding only a few at a time. To `identify` one gives its digest."""
    sources = list(zip(samples["file"], sites_of(samples), strict=True))
    readers = {site: reader.at(site) for site in dict.fromkeys(site for _, site in sources)}

    def attempt(source: tuple[Source, str | None]) -> Decoded | InputError:
        try:
            return readers[source[1]].read(source[0], identify)
        except InputError as error:
            return error

    threads = min(8, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(sources), 16 * threads):
            yield from pool.map(attempt, sources[start : start + 16 * threads])
