"""From a small labelled medical data set to a validated, explained and registered ensemble."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.auditing import Audit, audit
    from foldwise.cohort import FoldwiseError, InputError
    from foldwise.comparison import compare
    from foldwise.ensembles import FusionTreeClassifier
    from foldwise.model import Model, load
    from foldwise.pipeline import Result, run, search
    from foldwise.promotion import Promotion, Refused, promote, rollback
    from foldwise.tuning import Tuning, tune
    from foldwise.validation import evaluate
else:
    __getattr__ = on_first_use(__file__)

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
