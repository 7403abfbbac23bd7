"""Jobs run on any `concurrent.futures.Executor`: this machine's workers, or a Dask cluster's."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from foldwise.cohort import MEMORY_ADVICE, Advance, FoldwiseError, unobserved
from foldwise.training.settings import ComputeSettings

if TYPE_CHECKING:
    from foldwise.training.hardware import Machine

Result = TypeVar("Result")
Progress = Callable[[str], Advance]
"""Starts a named stage, and returns the callback that advances it."""


def no_progress(stage: str) -> Advance:
    return unobserved


@dataclass(frozen=True)
class Runner:
    """What the pipeline hands to a stage: somewhere to run jobs, and someone to tell."""

    executor: Executor
    machine: "Machine"
    progress: Progress = no_progress

    def reporting(self, progress: Progress) -> Self:
        return replace(self, progress=progress)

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
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, MemoryError) or "out of memory" in str(error) or "allocate memory" in str(error):
                raise FoldwiseError(f"A job ran out of memory. {MEMORY_ADVICE}") from error
            raise


@contextmanager
def started_runner(settings: ComputeSettings, shared: Path, progress: Progress = no_progress) -> Iterator[Runner]:
    """`shared` is a folder that every worker must see."""
    from foldwise.training.cluster import cluster_workers
    from foldwise.training.local import local_workers

    with cluster_workers(settings, shared) if settings.scheduler else local_workers(settings) as (executor, machine):
        yield Runner(executor, machine, progress)
