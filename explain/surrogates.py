"""LIME and Kernel SHAP: regressions of the output on which features are shown, sampled until they are stable."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from captum._utils.models.model import Model
from captum.attr import LimeBase
from scipy.special import comb
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.utils.data import DataLoader

from foldwise.explain.case import Attribution, Case

KERNEL_WIDTH = 0.25
ANCHOR_WEIGHT = 1e6
"""Makes Shapley values sum to the difference between the whole input and the empty one."""
FIRST_SAMPLES_A_FEATURE = 4
JACKKNIFE_BLOCKS = 16


@dataclass(frozen=True)
class Sampling:
    title: str
    draw: Callable[[np.random.Generator, int], np.ndarray]
    """One mask of so many features."""
    weight: Callable[[int, int], float]
    """Of a drawn mask that shows so many of so many features."""
    density: Callable[[int, int], float]
    """How likely one such mask is to be drawn, up to a factor."""
    ridge: float


def _cosine_kernel(shown: int, count: int) -> float:
    return float(np.exp(-(((1 - np.sqrt(shown / count)) / KERNEL_WIDTH) ** 2) / 2))


def _shapley_mask(generator: np.random.Generator, count: int) -> np.ndarray:
    sizes = np.arange(1, count)
    odds = 1 / (sizes * (count - sizes))
    return generator.permutation(count) < generator.choice(sizes, p=odds / odds.sum())


LIME = Sampling("LIME", lambda generator, count: generator.random(count) < 0.5, _cosine_kernel, lambda *_: 1.0, 1.0)
SHAP = Sampling(
    "Kernel SHAP",
    _shapley_mask,
    lambda shown, count: 1.0 if 0 < shown < count else ANCHOR_WEIGHT,
    lambda shown, count: 1 / (comb(count, shown) * shown * (count - shown)) if 0 < shown < count else 1.0,
    1e-9,
)


def surrogate(sampling: Sampling, case: Case) -> Attribution:
    """With few features every mask is tried, which is exact."""
    count, settings = case.feature_count, case.settings
    is_exact = 2**count <= settings.samples
    samples = 2**count if is_exact else min(settings.samples, FIRST_SAMPLES_A_FEATURE * count)
    while True:
        fit = fit_surrogate(sampling, case, samples, is_exact)
        error = 0.0 if is_exact else fit.relative_error()
        if error <= settings.tolerance or samples >= settings.samples:
            break
        # The error falls with the root of the samples. A tenth more spares a round that would just miss.
        samples = min(
            settings.samples, 2 * round(samples * min(1.1 * error**2 / (settings.tolerance**2 or 1e-9), 2) / 2)
        )
    facts = {"features": count, "samples": samples, "error": error, "precision": case.hiding.precision}
    note = f"{sampling.title} is not stable after {samples} samples: its error is {error:.0%} of the map."
    weights = fit.weights.astype(np.float32)
    is_unstable = error > settings.tolerance > 0
    return Attribution(weights[case.features], float(np.abs(weights).sum()), facts, (note,) * is_unstable)


class Regression(Model):
    """The model that Captum fits. It keeps its data, to tell its own sampling error."""

    def __init__(self, ridge: float) -> None:
        self.ridge = ridge

    def fit(self, train_data: DataLoader, **options: Any) -> None:
        self.data = [tensor.double().numpy() for tensor in train_data.dataset.tensors]  # type: ignore[attr-defined]
        self.weights = self._solve(np.ones(len(self.data[0]), bool))

    def representation(self) -> Tensor:
        return torch.from_numpy(self.weights)

    def __call__(self, x: Tensor) -> Tensor:
        return x @ self.representation()

    def relative_error(self) -> float:
        """The jackknife's standard error, as a share of how much the weights differ among themselves."""
        pairs = np.arange(len(self.data[0])) // 2
        blocks = min(JACKKNIFE_BLOCKS, pairs[-1])
        refits = [self._solve((pairs % blocks != block) | (pairs == 0)) for block in range(blocks)]
        variance = (blocks - 1) * np.var(refits, axis=0).mean()
        return float(np.sqrt(variance / max(self.weights.var(), 1e-16)))

    def _solve(self, rows: np.ndarray) -> np.ndarray:
        return Ridge(self.ridge, solver="svd").fit(*(column[rows] for column in self.data)).coef_


def fit_surrogate(sampling: Sampling, case: Case, samples: int, is_exact: bool = False) -> Regression:
    """A larger number of samples begins with those of a smaller one, whose outputs the case remembers."""
    count, regression = case.feature_count, Regression(sampling.ridge)

    def masks(everything: Tensor) -> Iterator[Tensor]:
        if is_exact:
            yield from torch.tensor(list(itertools.product((False, True), repeat=count)))[:, None]
        generator, shown = np.random.default_rng(case.seed), everything
        while True:
            # A mask's complement cancels part of its sampling error.
            yield from (shown, ~shown)
            shown = torch.from_numpy(sampling.draw(generator, count))[None]

    def weight(everything: Tensor, mask: Tensor, shown: Tensor) -> float:
        size = int(shown.sum())
        return sampling.weight(size, count) * (sampling.density(size, count) if is_exact else 1)

    LimeBase(
        lambda shown: torch.from_numpy(case.hiding(shown.numpy())[:, case.target]),
        regression,
        weight,
        masks,
        perturb_interpretable_space=True,
        from_interp_rep_transform=lambda shown, everything: shown,
        to_interp_rep_transform=None,
    ).attribute(torch.ones(1, count, dtype=torch.bool), n_samples=samples, perturbations_per_eval=samples)
    return regression
