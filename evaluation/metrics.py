"""Every reported metric. A new one is one more entry of `METRICS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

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
    is_area: bool = False


Metrics = Mapping[str, Metric]


def _rarest_class(tally: Tally) -> np.ndarray:
    return tally.labels == tally.present[np.bincount(tally.labels)[tally.present].argmin()]


def _positives(tally: Tally) -> np.ndarray:
    return tally.labels == 1 if tally.classes == 2 else _rarest_class(tally)


def _recall(title: str, index: int) -> Metric:
    return Metric(title, lambda w: w.correct[index] / w.actual[index], lambda t: t.labels == index, 1, True)


def _predictive_value(title: str, index: int) -> Metric:
    return Metric(title, lambda w: w.correct[index] / w.called[index], lambda t: t.predicted == index, 1, True)


METRICS = {
    "roc_auc": Metric("ROC-AUC", lambda w: w.areas[0], _rarest_class, is_area=True),
    "pr_auc": Metric("PR-AUC", lambda w: w.areas[1], _positives, is_area=True),
    "accuracy": Metric("Accuracy", lambda w: w.correct.sum(0) / w.actual.sum(0), lambda t: t.labels >= 0),
    "balanced_accuracy": Metric(
        "Balanced accuracy", lambda w: (w.correct / w.actual)[w.tally.averaged].mean(0), _rarest_class
    ),
    "sensitivity": _recall("Sensitivity", 1),
    "specificity": _recall("Specificity", 0),
    "ppv": _predictive_value("Positive predictive value", 1),
    "npv": _predictive_value("Negative predictive value", 0),
    "f1": Metric("F1", lambda w: (2 * w.correct / (w.actual + w.called))[w.scored].mean(0), _positives),
    "brier": Metric("Brier score", lambda w: w.losses[0], better=-1),
    "log_loss": Metric("Log loss", lambda w: w.losses[1], better=-1),
    "calibration_slope": Metric("Calibration slope", lambda w: w.slope, better=0),
    "calibration_intercept": Metric("Calibration intercept", lambda w: w.intercept, better=0),
}


def at_prevalence(prevalence: float) -> Metrics:
    """Predictive values by Bayes' rule, from sensitivity and specificity."""

    def predictive_value(index: int) -> Callable[[Weighted], np.ndarray]:
        def compute(weighted: Weighted) -> np.ndarray:
            recall, share = weighted.correct / weighted.actual, prevalence if index else 1 - prevalence
            return share * recall[index] / (share * recall[index] + (1 - share) * (1 - recall[1 - index]))

        return compute

    return {name: replace(METRICS[name], compute=predictive_value(i)) for name, i in (("ppv", 1), ("npv", 0))}


def score(metric: str, labels: np.ndarray, probabilities: np.ndarray) -> float:
    """One metric without an interval, taking the most probable class as predicted."""
    tally = Tally(labels, probabilities, probabilities.argmax(axis=1), np.zeros(len(labels), np.int64))
    with np.errstate(all="ignore"):
        return float(METRICS[metric].compute(Weighted(tally, np.ones((1, 1))))[0])
