"""A finished tree with the names of its leaves, its calibration and its cutoffs: all that gets stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from foldwise.cohort import InputError, read_json, write_json
from foldwise.ensembles.fusion.tree import (
    Tree,
    by_class,
    by_row,
    evaluate,
    formula,
    from_json,
    shape,
    to_json,
)
from foldwise.ensembles.settings import Pooling
from foldwise.evaluation import YOUDEN, Calibration, Threshold, choose_cutoffs


@dataclass(frozen=True)
class Fusion:
    """Its methods take a sequence with one array of rows x classes for each leaf."""

    tree: Tree
    leaves: tuple[str, ...]
    classes: tuple[str, ...]
    calibration: Calibration | None = None
    cutoffs: tuple[float, ...] = ()

    @classmethod
    def of(cls, tree: Tree, names: Sequence[str], classes: Sequence[str]) -> Self:
        """Keep only the leaves that the tree uses."""
        used = tuple(names[leaf] for leaf in sorted(shape(tree).leaves))
        return cls(from_json(to_json(tree, names), used), used, tuple(classes), None, (1.0,) * len(classes))

    def fitted(self, labels: np.ndarray, uncalibrated: np.ndarray, rule: Threshold = YOUDEN) -> Self:
        """Add the calibration and the cutoffs, from the tree's output for rows that no member trained on."""
        calibration = Calibration.fit(labels, uncalibrated)
        cutoffs = choose_cutoffs(labels, calibration.apply(uncalibrated), rule)
        return replace(self, calibration=calibration, cutoffs=cutoffs)

    def uncalibrated(self, leaves: Sequence[Any], xp: ModuleType = np) -> Any:
        return by_row(evaluate(self.tree, [by_class(leaf) for leaf in leaves], xp), xp)

    def calibrate(self, probabilities: Any, xp: ModuleType = np) -> Any:
        return self.calibration.apply(probabilities, xp) if self.calibration else probabilities

    def __call__(self, leaves: Sequence[Any], xp: ModuleType = np) -> Any:
        return self.calibrate(self.uncalibrated(leaves, xp), xp)

    @property
    def formula(self) -> str:
        return formula(self.tree, self.leaves)

    @property
    def threshold(self) -> float | None:
        return self.cutoffs[1] / sum(self.cutoffs) if len(self.classes) == 2 else None

    def save(self, path: Path) -> None:
        write_json(path, vars(self) | {"tree": to_json(self.tree, self.leaves), "formula": self.formula})

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        try:
            leaves, classes = tuple(map(str, stored["leaves"])), tuple(map(str, stored["classes"]))
            calibration = stored["calibration"] and Calibration.model_validate(stored["calibration"])
            cutoffs = tuple(map(float, stored["cutoffs"]))
            if len(cutoffs) != len(classes) or (calibration and len(calibration.intercepts) != len(classes)):
                raise ValueError("it needs one cutoff and one intercept for each class")
            return cls(from_json(stored["tree"], leaves), leaves, classes, calibration, cutoffs)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a sound fusion tree: {error}.") from error


def pool_items(probabilities: np.ndarray, counts: np.ndarray, pooling: Pooling) -> np.ndarray:
    """From windows to recordings, given how many windows each has. Classes are the last axis."""
    if len(probabilities) == len(counts):
        return probabilities
    quantile = 0.5 if pooling == "median" else pooling
    pooled = np.array(
        [
            windows.mean(axis=0) if quantile == "mean" else np.quantile(windows, quantile, axis=0)
            for windows in np.split(probabilities, counts.cumsum()[:-1])
        ],
        probabilities.dtype,
    )
    if pooled.shape[-1] == 2:
        return np.stack([1 - pooled[..., 1], pooled[..., 1]], axis=-1)
    return (pooled + 1e-9) / (pooled + 1e-9).sum(axis=-1, keepdims=True)
