"""What readers take and give, whatever the kind of data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foldwise.cohort.errors import InputError

MAX_FILE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Upload:
    """A file's content without a place on disk, as a server receives it."""

    name: str
    content: bytes

    def __str__(self) -> str:
        return self.name


Source = Path | Upload


@dataclass(frozen=True)
class Decoded:
    """One sample as networks see it: a single image, or the windows of a recording."""

    items: np.ndarray
    digest: str | None = None
    """Equal for files with the same pixels or coordinates."""
    seconds: np.ndarray | None = None
    """Where each window starts."""
    dropped: int = 0
    """Windows lost to gaps."""
    thumbnail: bytes | None = None
    """Of an image, to tell when it was saved again."""

    @property
    def facts(self) -> dict[str, object]:
        return vars(self) | {"items": len(self.items)}


def content_of(source: Source) -> bytes:
    if isinstance(source, Upload):
        return source.content
    try:
        if source.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{source} is larger than {MAX_FILE_BYTES // 10**9} GB, the limit for one file.")
        return source.read_bytes()
    except OSError as error:
        raise InputError(f"{source} can't be opened: {error.strerror}. Correct the path.") from error
