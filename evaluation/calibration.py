"""Rescale log-probabilities so that they mean what they say."""

from types import ModuleType
from typing import Any, Self

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax

from foldwise.cohort import Settings

FLOOR = 1e-6
"""Probabilities are kept this far from 0 and 1 wherever their logarithm is taken."""


class Calibration(Settings):
    """One slope, and an intercept for each class, which undoes class weights. It keeps a binary ranking."""

    slope: float
    intercepts: tuple[float, ...]

    @classmethod
    def fit(cls, labels: np.ndarray, probabilities: np.ndarray) -> Self:
        rows, classes = probabilities.shape
        logs = np.log(probabilities.astype(float) + FLOOR)
        # Platt's targets keep the slope finite when the classes are perfectly separated.
        doubt = (1 / (np.bincount(labels, minlength=classes) + 2))[labels, None]
        targets = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = log_softmax(parameters[0] * logs + parameters[1:], axis=1)
            residuals = (np.exp(fitted) - targets) / rows
            return -(targets * fitted).sum() / rows, np.r_[(residuals * logs).sum(), residuals.sum(axis=0)]

        bounds = [(0.01, 100)] + [(None, None)] * classes
        best = minimize(loss, np.r_[1.0, np.zeros(classes)], jac=True, bounds=bounds, method="L-BFGS-B").x
        return cls(slope=round(best[0], 4), intercepts=tuple(best[1:].round(4)))

    def apply(self, probabilities: Any, xp: ModuleType = np) -> Any:
        """Works on NumPy arrays or, with `xp=torch`, on tensors. Classes are the last axis."""
        logs = self.slope * xp.log(probabilities + FLOOR)
        logits = xp.stack([logs[..., index] + shift for index, shift in enumerate(self.intercepts)], -1)
        scaled = xp.exp(logits - xp.amax(logits, -1)[..., None])
        return scaled / scaled.sum(-1)[..., None]


def logit(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities.astype(float), FLOOR, 1 - FLOOR)
    return np.log(clipped / (1 - clipped))


def logistic_line(hits: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Intercept and slope of the outcome on the predicted log-odds; NaN if the classes don't overlap."""
    if hits.all() or not hits.any():
        return np.full(2, np.nan)
    if logits[hits].min() >= logits[~hits].max() or logits[hits].max() <= logits[~hits].min():
        return np.full(2, np.nan)
    design = np.column_stack([np.ones(len(hits)), logits])
    line = np.zeros(2)
    for _ in range(100):
        fitted = 0.5 + 0.5 * np.tanh(design @ line / 2)
        step = np.linalg.lstsq(design.T * (fitted * (1 - fitted)) @ design, design.T @ (hits - fitted))[0]
        line += step
        if np.abs(step).max() < 1e-9:
            break
    return line


def logistic_offset(hits: np.ndarray, logits: np.ndarray) -> float:
    """What must be added to the log-odds so that their mean probability is the observed share."""
    if hits.all() or not hits.any():
        return np.nan
    return float(brentq(lambda offset: expit(logits + offset).mean() - hits.mean(), -40, 40))
