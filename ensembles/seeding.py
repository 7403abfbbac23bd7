"""Seed DEAP, which draws from the global `random`, without disturbing the caller's own numbers."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_IN_USE = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with _IN_USE:
        before = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(before)
