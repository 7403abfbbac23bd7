"""Worker processes that fill this machine: one for each accelerator, or as many as the cores hold."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import loky
import torch

from foldwise.cohort import MEMORY_ADVICE, FoldwiseError
from foldwise.training.hardware import Machine
from foldwise.training.settings import ComputeSettings
from foldwise.training.worker import import_ahead, start_worker

CORES_PER_THREAD = 16
# glibc otherwise hands every large tensor back to the kernel, and the next one must fault its pages in again.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33), "MALLOC_TOP_PAD_": str(2**26)}
# loky would take that, and the mapped items, for a leak, and restart the worker.
_KEEP_MEMORY["LOKY_MAX_MEMORY_LEAK_SIZE"] = str(2**50)


@contextmanager
def local_workers(settings: ComputeSettings) -> Iterator[tuple[Executor, Machine]]:
    """They outlive a run for a while, so that the next one needn't start them again."""
    # Independent of the number of jobs, because the thread count changes the order of sums.
    machine = Machine.here(settings.device, settings.threads or max(1, loky.cpu_count() // CORES_PER_THREAD))
    gpus = _visible_gpus() if machine.device == "cuda" else []
    workers = settings.jobs or max(1, loky.cpu_count() // machine.threads if machine.device == "cpu" else len(gpus))
    seats = tuple(gpus[seat % len(gpus)] for seat in range(workers)) if len(gpus) > 1 else ()
    limits = {f"{library}_NUM_THREADS": str(machine.threads) for library in ("OMP", "MKL", "OPENBLAS")}
    executor = loky.get_reusable_executor(
        workers,
        timeout=120,
        initializer=start_worker,
        initargs=(tuple(sys.path), seats, Path(_seat_folder().name) if seats else None, os.getpid()),
        env=limits | _KEEP_MEMORY,
    )
    try:
        yield executor, machine
    except BaseException as error:
        executor.shutdown(kill_workers=True)
        if isinstance(error, loky.BrokenProcessPool):
            raise FoldwiseError(
                f"A worker crashed or was killed, perhaps for lack of memory. {MEMORY_ADVICE}"
            ) from error
        raise


@contextmanager
def warming_workers(settings: ComputeSettings, modules: Sequence[str], jobs: int) -> Iterator[None]:
    """They import what so many jobs will need, while this process makes its own preparations."""
    with ExitStack() as stack:
        if not settings.scheduler:
            executor, _ = stack.enter_context(local_workers(settings))
            for _job in range(jobs):
                executor.submit(import_ahead, modules)
        yield


def _visible_gpus() -> list[str]:
    stated, count = os.environ.get("CUDA_VISIBLE_DEVICES"), torch.cuda.device_count()
    return stated.split(",")[:count] if stated else [str(index) for index in range(count)]


@cache
def _seat_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="foldwise-")
