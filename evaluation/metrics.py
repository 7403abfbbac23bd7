"""Every reported metric. A new one is one more entry of `METRICS`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.evaluation.tally import Tally, Weighted


@dataclass(frozen=True)
class Metric:
    title: str
    compute: Callable[[Weighted], np.ndarray]
    trials: Callable[[Tally], np.ndarray] | None = None
    """For a score between 0 and 1: the rows that its precision rests on."""
    better: int = 1
    """1 if higher is better, -1 if lower is, and 0 if a difference has no direction to test."""
    binary_only: bool = False


def _rarest_class(tally: Tally) -> np.ndarray:
    return tally.labels == np.bincount(tally.labels).argmin()


def _positives(tally: Tally) -> np.ndarray:
    return tally.labels == 1 if tally.classes == 2 else _rarest_class(tally)


def _recall(title: str, index: int) -> Metric:
    return Metric(title, lambda w: w.correct[index] / w.actual[index], lambda t: t.labels == index, 1, True)


def _predictive_value(title: str, index: int) -> Metric:
    return Metric(title, lambda w: w.correct[index] / w.called[index], lambda t: t.predicted == index, 1, True)


METRICS = {
    "roc_auc": Metric("ROC-AUC", lambda w: w.areas[0], _rarest_class),
    "pr_auc": Metric("PR-AUC", lambda w: w.areas[1], _positives),
    "accuracy": Metric("Accuracy", lambda w: w.correct.sum(0) / w.actual.sum(0), lambda t: t.labels >= 0),
    "balanced_accuracy": Metric("Balanced accuracy", lambda w: (w.correct / w.actual).mean(0), _rarest_class),
    "sensitivity": _recall("Sensitivity", 1),
    "specificity": _recall("Specificity", 0),
    "ppv": _predictive_value("Positive predictive value", 1),
    "npv": _predictive_value("Negative predictive value", 0),
    "f1": Metric("F1", lambda w: (2 * w.correct / (w.actual + w.called))[w.scored].mean(0), _positives),
    "brier": Metric("Brier score", lambda w: w.losses[0], better=-1),
    "log_loss": Metric("Log loss", lambda w: w.losses[1], better=-1),
    "calibration_slope": Metric("Calibration slope", lambda w: w.slope, better=0),
}


def score(metric: str, labels: np.ndarray, probabilities: np.ndarray) -> float:
    """One metric without an interval, taking the most probable class as predicted."""
    tally = Tally(labels, probabilities, probabilities.argmax(axis=1), np.zeros(len(labels), np.int64))
    with np.errstate(all="ignore"):
        return float(METRICS[metric].compute(Weighted(tally, np.ones((1, 1))))[0])
