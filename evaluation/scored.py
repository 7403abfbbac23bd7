"""Several models' predictions of the same labelled samples, and the ways to slice them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from foldwise.evaluation.bootstrap import score_models
from foldwise.evaluation.decisions import decide, summed
from foldwise.evaluation.metrics import Metrics
from foldwise.evaluation.settings import EvidenceSettings


class Predicted(NamedTuple):
    probabilities: np.ndarray
    decided: np.ndarray


@dataclass(frozen=True)
class Scored:
    """The first model is the one that is described in depth."""

    classes: tuple[str, ...]
    labels: np.ndarray
    groups: np.ndarray
    models: dict[str, Predicted]
    baseline: str
    cutoffs: np.ndarray
    """Of the first model: rows x classes, since outer folds each have their own."""
    settings: EvidenceSettings
    seed: int

    @property
    def main(self) -> Predicted:
        return next(iter(self.models.values()))

    @property
    def counts(self) -> dict[str, int]:
        return {"samples": len(self.labels), "groups": len(pd.unique(self.groups))}

    def table(self, metrics: Sequence[str] | Metrics | None = None) -> pd.DataFrame:
        return score_models(self.labels, self.models, self.groups, self.baseline, self.settings, self.seed, metrics)

    def alone(self, predicted: Predicted | None = None) -> Self:
        """The first model, or other predictions in its place."""
        name = next(iter(self.models))
        return replace(self, models={name: predicted or self.main}, baseline=name)

    def of(self, rows: np.ndarray) -> Self:
        models = {name: Predicted(*(values[rows] for values in each)) for name, each in self.models.items()}
        return replace(
            self, labels=self.labels[rows], groups=self.groups[rows], models=models, cutoffs=self.cutoffs[rows]
        )

    def against_rest(self, chosen: Sequence[str], called: np.ndarray | None = None) -> Self:
        """Some classes as one. A sample is called so where its class is one of them, unless `called` is given."""
        is_chosen = np.isin(self.classes, chosen)
        called = is_chosen[self.main.decided] if called is None else called
        two = self.alone(Predicted(summed(self.main.probabilities, self.classes, chosen), called.astype(int)))
        return replace(two, classes=("other", ", ".join(chosen)), labels=is_chosen[self.labels].astype(int))

    def by_group(self) -> Self:
        """One row for each group, or for each of its labels, with the mean of its samples' probabilities."""
        keys = [self.groups, self.labels]
        probabilities, cutoffs = (pd.DataFrame(v).groupby(keys).mean() for v in (self.main.probabilities, self.cutoffs))
        groups, labels = (probabilities.index.get_level_values(level).to_numpy() for level in (0, 1))
        pooled = self.alone(Predicted(probabilities.to_numpy(), decide(probabilities.to_numpy(), cutoffs.to_numpy())))
        return replace(pooled, labels=labels, groups=groups, cutoffs=cutoffs.to_numpy())
