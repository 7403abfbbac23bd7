"""The workers of a Dask scheduler. Jobs carry paths, so the workers must share the study's file system."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from foldwise.cohort import MEMORY_ADVICE, FoldwiseError, InputError
from foldwise.training.hardware import Machine
from foldwise.training.settings import ComputeSettings

CONNECT_SECONDS = 20


class _Cluster(Executor):
    def __init__(self, executor: Executor, threads: int) -> None:
        self.executor, self.threads = executor, threads

    def submit(self, job: Callable[[], Any], /) -> Future[Any]:  # type: ignore[override]
        return self.executor.submit(_alone, job, self.threads)


@contextmanager
def cluster_workers(settings: ComputeSettings, shared: Path) -> Iterator[tuple[Executor, Machine]]:
    """Waits for the first worker. The scheduler gives a lost worker's job to another, which resumes it."""
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "compute.scheduler needs Dask. Run `pip install distributed`, here and on the workers."
        ) from error
    address, threads = str(settings.scheduler), settings.threads or 1
    place = {"scheduler_file" if address.endswith(".json") else "address": address}
    try:
        if "scheduler_file" in place:
            Path(address).stat()
        client = distributed.Client(**place, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start it, or work here with --set compute.scheduler=null."
        ) from error
    with client:
        try:
            executor = _Cluster(client.get_executor(pure=False), threads)
            own = version("foldwise")
            machine = executor.submit(lambda: _describe(settings.device, threads, shared, own)).result()
            if machine.device == "cuda" and max(Counter(client.run(_gpu).values()).values()) > 1:
                raise InputError("Several Dask workers share one GPU. Give each its own, with CUDA_VISIBLE_DEVICES.")
            yield executor, machine
        except distributed.KilledWorker as error:
            raise FoldwiseError(
                f"Several workers died on one job, perhaps for lack of memory. {MEMORY_ADVICE}"
            ) from error
        except CancelledError as error:
            raise FoldwiseError("The Dask scheduler went away. Run the same command again to resume.") from error


def _alone(job: Callable[[], Any], threads: int) -> Any:
    from distributed import get_worker

    # Jobs in one process would draw from each other's random numbers, and share one GPU.
    if get_worker().state.nthreads > 1:
        raise InputError("A Dask worker must run one job at a time. Start each with --nthreads 1.")
    torch.set_num_threads(threads)
    return job()


def _describe(device: str, threads: int, shared: Path, wanted: str) -> Machine:
    if not shared.exists():
        raise InputError(f"The Dask workers can't see {shared}. Choose an --out on a file system that they share.")
    if (installed := version("foldwise")) != wanted:
        raise InputError(f"The Dask workers have foldwise {installed}, and this is {wanted}. Use one environment.")
    return Machine.here(device, threads)


def _gpu() -> str:
    return str(torch.cuda.get_device_properties(0).uuid)
