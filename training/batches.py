"""Batches cut straight from the decoded items, with no loader processes in between."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from foldwise.training.settings import Recipe


@dataclass(frozen=True)
class Examples:
    """Labelled samples, each a run of items in an item file."""

    first_items: np.ndarray
    item_counts: np.ndarray
    labels: np.ndarray


class Batches:
    """Each epoch draws equally many items from every sample, so that long recordings don't outweigh short ones."""

    def __init__(self, items: np.ndarray, examples: Examples, recipe: Recipe, is_training: bool) -> None:
        self.items, self.examples, self.is_training = items, examples, is_training
        draws = np.full(len(examples.labels), round(examples.item_counts.mean()))
        if recipe.windows and examples.item_counts.max() > 1:
            draws[:] = recipe.windows
        if is_training:
            draws[examples.labels == 1] *= recipe.positive_draws
            for label in np.unique(examples.labels):
                own = np.flatnonzero(examples.labels == label)
                draws[own] += np.bincount(
                    np.arange(recipe.balance_to - draws[own].sum()) % len(own), minlength=len(own)
                )
        self.samples = np.repeat(np.arange(len(draws)), draws)
        self.places = np.concatenate([(np.arange(count) + 0.5) / count for count in draws])
        self.size = min(recipe.batch_size, len(self.samples))

    def __len__(self) -> int:
        # Batches of one size keep batch norm steady, and spare the CPU a second set of kernels.
        return len(self.samples) // self.size if self.is_training else -(-len(self.samples) // self.size)

    def __iter__(self) -> Iterator[tuple[np.ndarray, Tensor]]:
        samples, places = self.samples, self.places
        if self.is_training:
            samples, places = samples[torch.randperm(len(samples))], torch.rand(len(samples)).double().numpy()
        indices = self.examples.first_items[samples] + (places * self.examples.item_counts[samples]).astype(int)
        for start in range(0, len(self) * self.size, self.size):
            batch = slice(start, start + self.size)
            yield self.items[indices[batch]], torch.from_numpy(self.examples.labels[samples[batch]])
