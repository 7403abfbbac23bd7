"""Decoded inputs in one file on disk, which every training job maps instead of decoding again."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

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


def decode_all(reader: Reader, sources: Sequence[Source]) -> Iterator[Decoded | InputError]:
    """Decode in order on all cores, holding only a few files at a time."""

    def attempt(source: Source) -> Decoded | InputError:
        try:
            return reader.read(source)
        except InputError as error:
            return error

    threads = min(8, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(sources), 16 * threads):
            yield from pool.map(attempt, sources[start : start + 16 * threads])
