import ast
import gc
import importlib
from pathlib import Path

import pytest

from foldwise.cohort import collector_paused

ROOT = Path(__file__).parents[2]
FOLDERS = {name: name for name in ("cohort", "evaluation", "training", "ensembles", "explain")}
FOLDERS["mlflow"] = "mlflow/integration"


def imports(file):
    return [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom)]


@pytest.mark.parametrize("package", FOLDERS)
def test_other_folders_use_only_the_names_that_a_folder_shows(package):
    shown = imports(ROOT / FOLDERS[package] / "__init__.py")
    loaded = importlib.import_module(f"foldwise.{package}")
    for statement in shown:
        for alias in statement.names:
            assert getattr(loaded, alias.name) is getattr(importlib.import_module(statement.module), alias.name)
    assert not hasattr(loaded, "unknown")
    others = [
        file for folder in {"app", *FOLDERS.values()} - {FOLDERS[package]} for file in (ROOT / folder).rglob("*.py")
    ]
    reaching_in = {
        (file.name, statement.module)
        for file in others
        for statement in imports(file)
        if statement.module.startswith(f"foldwise.{package}.") and statement.module != "foldwise.cohort.imports"
    }
    assert not reaching_in


def test_the_garbage_collector_is_left_as_it_was_found():
    with pytest.raises(ImportError), collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
        raise ImportError
    assert gc.isenabled()
