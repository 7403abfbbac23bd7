"""What an explainer is given and returns. Only the features and the empty input depend on the kind of data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from foldwise.cohort import background
from foldwise.explain.hiding import Hiding
from foldwise.explain.segments import superpixels
from foldwise.explain.settings import ExplainSettings
from foldwise.training import as_inputs


@dataclass(frozen=True)
class Case:
    module: nn.Module
    kind: str
    target: int
    inputs: Tensor
    """One image, or one window."""
    baseline: Tensor
    baseline_name: str
    features: np.ndarray
    """The superpixel of each pixel, or the joint of each frame and joint."""
    hiding: Hiding
    settings: ExplainSettings
    seed: int

    @property
    def feature_count(self) -> int:
        return int(self.features.max()) + 1

    def output(self, inputs: Tensor) -> Tensor:
        return self.module(inputs)[:, self.target]

    def by_feature(self, values: np.ndarray) -> np.ndarray:
        """The mean of a map within each feature."""
        flat = self.features.ravel()
        return np.bincount(flat, values.ravel()) / np.bincount(flat)

    def baselines_of(self, inputs: Tensor) -> Tensor:
        """For slightly changed copies of the input."""
        return (self.baseline if self.kind == "images" else inputs.mean(dim=2, keepdim=True)).expand_as(inputs)


@dataclass(frozen=True)
class Attribution:
    values: np.ndarray
    """Height x width, or frames x joints. Positive values support the class."""
    strength: float
    """How much of the output the map accounts for."""
    facts: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def make_case(
    module: nn.Module,
    item: np.ndarray,
    kind: str,
    target: int,
    settings: ExplainSettings,
    seed: int,
    device: str,
) -> Case:
    if kind == "images":
        colour = background(item)
        empty, name = np.broadcast_to(colour, item.shape), f"the background colour #{colour.tobytes().hex()}"
        features = superpixels(item, settings.segmentation, settings.segments)
    else:
        empty, name = np.broadcast_to(item.mean(axis=0), item.shape), "the window's mean pose, held still"
        features = np.tile(np.arange(item.shape[1]), (len(item), 1))
    inputs, baseline = as_inputs(item[None], device), as_inputs(empty[None], device)
    hiding = Hiding(module, inputs, baseline, torch.from_numpy(features).to(device))
    return Case(module, kind, target, inputs, baseline, name, features, hiding, settings, seed)
