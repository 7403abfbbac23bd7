"""Jobs run on any `concurrent.futures.Executor`. The default one fills this machine."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import loky

from foldwise.cohort.errors import FoldwiseError
from foldwise.cohort.items import Advance, unobserved
from foldwise.training.settings import ComputeSettings

Result = TypeVar("Result")
Progress = Callable[[str], Advance]
"""Starts a named stage, and returns the callback that advances it."""

CORES_PER_THREAD = 16
# glibc otherwise hands every large tensor back to the kernel, and the next one must fault its pages in again.
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33), "MALLOC_TOP_PAD_": str(2**26)}
_MEMORY_ADVICE = "Lower compute.jobs, training.batch_size or images.size, and run the same command again."


def no_progress(stage: str) -> Advance:
    return unobserved


def job_threads(settings: ComputeSettings) -> int:
    """Independent of the number of jobs, because the thread count changes the order of sums."""
    return settings.threads or max(1, loky.cpu_count() // CORES_PER_THREAD)


@contextmanager
def local_executor(settings: ComputeSettings, device: str) -> Iterator[Executor]:
    """Worker processes: one for an accelerator, or as many as the cores hold. They outlive a run for a while."""
    threads = job_threads(settings)
    workers = settings.jobs or (max(1, loky.cpu_count() // threads) if device == "cpu" else 1)
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}
    executor = loky.get_reusable_executor(
        workers,
        timeout=120,
        initializer=_start_worker,
        initargs=(tuple(sys.path),),
        env=limits | _KEEP_MEMORY,
    )
    try:
        yield executor
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise


@dataclass(frozen=True)
class Runner:
    """What the pipeline hands to a stage: somewhere to run jobs, and someone to tell."""

    executor: Executor
    progress: Progress = no_progress

    def run(
        self,
        stage: str,
        jobs: Sequence[Callable[[], Result]],
        measure: Callable[[], tuple[int, int]] | None = None,
    ) -> list[Result]:
        """Results in order. `measure` gives steps done and steps in all, where whole jobs are too coarse."""
        if not jobs:
            return []
        advance = self.progress(stage)
        futures = [self.executor.submit(job) for job in jobs]
        try:
            while True:
                done, pending = wait(futures, timeout=0.5, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                advance(*(measure() if measure else (len(done), len(futures))))
                if not pending:
                    return [future.result() for future in futures]
        except loky.BrokenProcessPool as error:
            raise FoldwiseError(
                f"A worker crashed or was killed, perhaps for lack of memory. {_MEMORY_ADVICE}"
            ) from error
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, MemoryError) or "out of memory" in str(error) or "allocate memory" in str(error):
                raise FoldwiseError(f"A job ran out of memory. {_MEMORY_ADVICE}") from error
            raise


@contextmanager
def started_runner(settings: ComputeSettings, progress: Progress) -> Iterator[Runner]:
    from foldwise.training.hardware import choose_device

    with local_executor(settings, choose_device(settings.device)) as executor:
        yield Runner(executor, progress)


def _start_worker(search_path: tuple[str, ...]) -> None:
    sys.path[:] = search_path
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
