"""How a local worker starts. Nothing heavy is imported before it has its GPU and watches its parent."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from foldwise.cohort import collector_paused

_HELD: list[BaseFileLock] = []


def start_worker(search_path: tuple[str, ...], seats: tuple[str, ...], seat_folder: Path | None, parent: int) -> None:
    sys.path[:] = search_path
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(gc.freeze)
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    if seat_folder:
        take_seat(seats, seat_folder)


def import_ahead(modules: Sequence[str]) -> None:
    if missing := [name for name in modules if name not in sys.modules]:
        with collector_paused():
            for name in missing:
                import_module(name)
            gc.freeze()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def take_seat(seats: Sequence[str], folder: Path) -> None:
    """Leave this process only the GPU of the first free seat. A seat is free again when its process ends."""
    while True:
        for number, gpu in enumerate(seats):
            with suppress(Timeout):
                (lock := FileLock(folder / str(number))).acquire(blocking=False)
                _HELD.append(lock)
                os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                return
        time.sleep(0.1)
