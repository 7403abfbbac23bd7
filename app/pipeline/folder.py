"""The study folder: one process at a time, and no finished result is ever overwritten."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from foldwise.cohort import InputError, read_json, remove

RESULTS = "results.json"
REFERENCE = "reference.csv"
TUNING = "tuning"
# These stay until new ones replace them, because the command that is running may name them.
INPUTS_TOO = ("splits.csv", "study.yaml")
MARKER = "made-by-foldwise"
# In the order in which they are moved: `results.json` goes last, since it marks a study as finished.
OUTPUTS = (
    *("ensemble", "explanations", "figures", "predictions.csv", "windows.csv"),
    *(REFERENCE, "audit", "tables", "report.html", RESULTS),
)


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def work(self) -> Path:
        """Members and other costly steps, each under a key of its inputs."""
        return self.path / "work"

    @property
    def scratch(self) -> Path:
        return self.work / "scratch"

    def holds(self, key: str) -> bool:
        is_whole = all((self.path / name).exists() for name in (RESULTS, "ensemble", "predictions.csv", "report.html"))
        return is_whole and read_json(self.path / RESULTS)["key"] == key

    def set_aside(self, key: str) -> None:
        """Move another study's finished outputs to `earlier/`, and clear unfinished ones."""
        if (self.path / RESULTS).exists() and (previous := read_json(self.path / RESULTS)["key"]) != key:
            (archive := self.path / "earlier" / previous).mkdir(parents=True, exist_ok=True)
            for name in INPUTS_TOO:
                if (self.path / name).exists():
                    shutil.copyfile(self.path / name, archive / name)
            for name in OUTPUTS:
                if (self.path / name).exists():
                    remove(archive / name)
                    (self.path / name).replace(archive / name)
        for name in reversed(OUTPUTS):
            remove(self.path / name)

    def keeping_earlier(self, name: str, key: str) -> Path:
        """The folder for an output with its own `results.json`. Another finished one moves to `earlier/`."""
        target = self.path / name
        if (target / RESULTS).exists() and (previous := read_json(target / RESULTS)["key"]) != key:
            remove(archive := self.path / "earlier" / f"{name}-{previous}")
            archive.parent.mkdir(exist_ok=True)
            target.replace(archive)
        return target

    def count_scoring(self, test_key: str, key: str) -> int:
        """Note that a study saw this test part's labels, and return how many different ones have."""
        (ledger := self.work / "scored" / test_key).mkdir(parents=True, exist_ok=True)
        (ledger / key).touch()
        return len(list(ledger.iterdir()))


def finished_study(model: str | os.PathLike[str]) -> Path | None:
    """The model's folder, if that is a whole study and not just an ensemble or a URI."""
    return Path(model) if (Path(model) / RESULTS).exists() else None


@contextmanager
def claimed(path: Path) -> Iterator[StudyFolder]:
    folder = StudyFolder(path)
    lock_file, marker = folder.work / "lock", folder.work / MARKER
    is_ours = marker.exists() or (path / "ensemble" / "ensemble.json").exists()
    if not is_ours and any((path / name).exists() for name in (*OUTPUTS, *INPUTS_TOO, TUNING, "work")):
        raise InputError(f"{path} holds files of your own that a study would replace. Choose another --out.")
    is_new = not path.exists()
    try:
        folder.work.mkdir(parents=True, exist_ok=True)
        marker.touch()
        # The system releases this kind of lock when its process dies.
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another process is working in {path}. Wait for it, or choose another --out.") from error
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}. Choose another --out.") from error
    with lock:
        for leftover in [
            folder.scratch,
            *path.glob(".partial-*"),
            *(f for name in (*OUTPUTS, TUNING, "work") for f in (path / name).rglob(".partial-*")),
        ]:
            remove(leftover)
        folder.scratch.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder.scratch, ignore_errors=True)
            if is_new and set(path.rglob("*")) <= {folder.work, lock_file, marker}:
                shutil.rmtree(path, ignore_errors=True)
