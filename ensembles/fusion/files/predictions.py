"""What is asked of a reader of predictions, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.cohort import encode


@dataclass(frozen=True)
class Predictions:
    names: list[str]
    probabilities: np.ndarray
    """Rows x models x classes."""
    classes: tuple[str, ...]
    known: pd.DataFrame
    """The columns that aren't models, with `label` and `group` where they are given."""

    @property
    def labels(self) -> np.ndarray:
        return encode(self.known["label"], self.classes)

    @property
    def groups(self) -> np.ndarray:
        return self.known["group"].to_numpy() if "group" in self.known else np.arange(len(self.known))

    @property
    def summary(self) -> str:
        groups = f"{len(set(self.groups))} groups" if "group" in self.known else "no group column, so each is its own"
        positive = f"; positive class '{self.classes[1]}'" if len(self.classes) == 2 else ""
        return f"{len(self.known)} rows ({groups}) of the models {', '.join(self.names)}{positive}"


@dataclass(frozen=True)
class Layout:
    """What the user, or a saved tree, says about the files. The rest is found."""

    label: str | None = None
    group: str | None = None
    positive: str | None = None
    models: Sequence[str] = ()
    classes: tuple[str, ...] = ()
    """Known when a tree is applied; then labels are not needed."""
