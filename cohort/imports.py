"""Imports that wait until they are needed, since the libraries take seconds to load."""

import ast
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any


def on_first_use(init_file: str) -> Callable[[str], Any]:
    """A package's `__getattr__`, for the names that its `__init__.py` imports under `TYPE_CHECKING`."""
    statements = (
        node for node in ast.walk(ast.parse(Path(init_file).read_bytes())) if isinstance(node, ast.ImportFrom)
    )
    homes = {alias.name: str(statement.module) for statement in statements for alias in statement.names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"{init_file} has no public name '{name}'")
        with collector_paused():
            return getattr(import_module(homes[name]), name)

    return find


@contextmanager
def collector_paused() -> Iterator[None]:
    """A library's objects all stay, and looking for garbage among them takes a third of the time of its import."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
