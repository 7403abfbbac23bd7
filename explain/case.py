"""What an explainer is given and returns. Only the features and the empty input depend on the kind of data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from skimage.segmentation import slic
from torch import Tensor, nn

from foldwise.cohort.images import background
from foldwise.explain.settings import ExplainSettings
from foldwise.training.networks import as_inputs

# At scikit-image's default of 10, superpixels follow a printout's thin traces and fall apart.
COMPACTNESS = 30


@dataclass(frozen=True)
class Case:
    module: nn.Module
    target: int
    inputs: Tensor
    """One image, or one window."""
    baseline: Tensor
    baseline_name: str
    features: Tensor
    """The superpixel of each pixel, or the joint of each frame and joint."""
    settings: ExplainSettings
    seed: int

    def output(self, inputs: Tensor) -> Tensor:
        return self.module(inputs)[:, self.target]


@dataclass(frozen=True)
class Attribution:
    values: np.ndarray
    """Height x width, or frames x joints. Positive values support the class."""
    strength: float
    """How much probability the map accounts for."""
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
        features = slic(item, settings.segments, COMPACTNESS, sigma=1, start_label=0)
    else:
        empty, name = np.broadcast_to(item.mean(axis=0), item.shape), "the window's mean pose, held still"
        features = np.tile(np.arange(item.shape[1]), (len(item), 1))
    inputs, baseline = as_inputs(item[None], device), as_inputs(empty[None], device)
    return Case(module, target, inputs, baseline, name, torch.from_numpy(features).to(device), settings, seed)
