"""One model's predictions, prepared so that a resample is only a set of weights on the groups."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from foldwise.evaluation.calibration import FLOOR, logistic_line, logistic_offset, logit
from foldwise.evaluation.decisions import scored_classes
from foldwise.evaluation.ranking import weighted_areas


def squared_errors(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each row's share of the Brier score."""
    classes = probabilities.shape[1]
    return ((probabilities - (labels[:, None] == np.arange(classes)))[:, scored_classes(classes)] ** 2).sum(axis=1)


class Tally:
    """Sorts the scores and sums each group's rows once. `groups` are numbered from 0."""

    def __init__(
        self, labels: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray, groups: np.ndarray
    ) -> None:
        self.labels = labels
        self.probabilities = probabilities
        self.predicted = predicted
        self.groups = groups
        self.classes = probabilities.shape[1]
        # A site may lack some of several classes. Averages are then over those that it has.
        self.present = np.flatnonzero(np.bincount(labels))
        self.averaged = self.present if len(self.present) > 1 else np.arange(self.classes)
        self.scored = [index for index in scored_classes(self.classes) if index in self.averaged]

    def _by_group(self, columns: np.ndarray) -> np.ndarray:
        rows = len(self.groups)
        return (csr_array((np.ones(rows), (self.groups, np.arange(rows)))) @ columns).T

    @cached_property
    def rankings(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        prepared = []
        for index in self.scored:
            order = np.argsort(-self.probabilities[:, index])
            ends = np.append(np.diff(self.probabilities[order, index]) != 0, True)
            prepared.append((self.groups[order], self.labels[order] == index, ends))
        return prepared

    @cached_property
    def decisions(self) -> np.ndarray:
        actual, called = (values[:, None] == np.arange(self.classes) for values in (self.labels, self.predicted))
        return self._by_group(np.hstack([actual, called, actual & called]).astype(float))

    @cached_property
    def losses(self) -> np.ndarray:
        actual = self.labels[:, None] == np.arange(self.classes)
        squared = squared_errors(self.labels, self.probabilities)
        surprise = -np.log(np.maximum(self.probabilities[actual].astype(float), FLOOR))
        return self._by_group(np.column_stack([np.ones(len(actual)), squared, surprise]))

    @cached_property
    def lines(self) -> list[tuple[float, np.ndarray]]:
        """Each class's calibration slope, with its groups' terms of the gradient and the Hessian."""
        prepared = []
        for index in self.scored:
            hits, x = self.labels == index, logit(self.probabilities[:, index])
            intercept, slope = logistic_line(hits, x)
            fitted = expit(intercept + slope * x)
            residual, curvature = hits - fitted, fitted * (1 - fitted)
            terms = [residual, residual * x, curvature, curvature * x, curvature * x * x]
            prepared.append((slope, self._by_group(np.column_stack(terms))))
        return prepared

    @cached_property
    def offsets(self) -> list[tuple[float, np.ndarray]]:
        """Each class's calibration intercept, which is fitted with a slope of one, and its groups' terms."""
        prepared = []
        for index in self.scored:
            hits, x = self.labels == index, logit(self.probabilities[:, index])
            intercept = logistic_offset(hits, x)
            fitted = expit(intercept + x)
            prepared.append((intercept, self._by_group(np.column_stack([hits - fitted, fitted * (1 - fitted)]))))
        return prepared


class Weighted:
    """A tally under `counts` (groups x resamples). Resamples are the last axis of every result."""

    def __init__(self, tally: Tally, counts: np.ndarray) -> None:
        self.tally, self.counts, self.scored = tally, counts, tally.scored

    @cached_property
    def areas(self) -> np.ndarray:
        """ROC-AUC and PR-AUC, averaged over the scored classes."""
        return np.mean([weighted_areas(self.counts, *ranking) for ranking in self.tally.rankings], axis=0)

    @cached_property
    def _decisions(self) -> np.ndarray:
        return (self.tally.decisions @ self.counts).reshape(3, self.tally.classes, -1)

    @property
    def actual(self) -> np.ndarray:
        return self._decisions[0]

    @property
    def called(self) -> np.ndarray:
        return self._decisions[1]

    @property
    def correct(self) -> np.ndarray:
        return self._decisions[2]

    @cached_property
    def losses(self) -> np.ndarray:
        """The Brier score and the log loss."""
        sums = self.tally.losses @ self.counts
        return sums[1:] / sums[0]

    @cached_property
    def slope(self) -> np.ndarray:
        # One Newton step from the whole sample's fit stands in for refitting every resample.
        slopes = []
        for slope, terms in self.tally.lines:
            g0, g1, h00, h01, h11 = terms @ self.counts
            slopes.append(slope + (h00 * g1 - h01 * g0) / (h00 * h11 - h01**2))
        return np.mean(slopes, axis=0)

    @cached_property
    def intercept(self) -> np.ndarray:
        return np.mean([start + np.divide(*terms @ self.counts) for start, terms in self.tally.offsets], axis=0)
