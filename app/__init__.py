"""From a small labelled medical data set to a validated, explained and registered ensemble."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.auditing import Audit, audit
    from foldwise.cohort.errors import FoldwiseError, InputError
    from foldwise.comparison import compare
    from foldwise.ensembles.fusion.classifier import FusionTreeClassifier
    from foldwise.model import Model, load
    from foldwise.pipeline import Result, run, search
    from foldwise.promotion import Promotion, Refused, promote, rollback
    from foldwise.tuning import Tuning, tune
    from foldwise.validation import evaluate

__all__ = [
    "Audit",
    "FoldwiseError",
    "FusionTreeClassifier",
    "InputError",
    "Model",
    "Promotion",
    "Refused",
    "Result",
    "Tuning",
    "audit",
    "compare",
    "evaluate",
    "load",
    "promote",
    "rollback",
    "run",
    "search",
    "tune",
]

# Imported on first use, so that commands which need no torch don't wait for it.
_HOMES = {
    "auditing": ("Audit", "audit"),
    "cohort.errors": ("FoldwiseError", "InputError"),
    "comparison": ("compare",),
    "validation": ("evaluate",),
    "ensembles.fusion.classifier": ("FusionTreeClassifier",),
    "model": ("Model", "load"),
    "pipeline": ("Result", "run", "search"),
    "promotion": ("Promotion", "Refused", "promote", "rollback"),
    "tuning": ("Tuning", "tune"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"foldwise.{home}"), name)
    raise AttributeError(f"module 'foldwise' has no attribute '{name}'")
