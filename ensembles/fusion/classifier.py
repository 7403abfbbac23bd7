"""Fusion trees as a scikit-learn estimator, for models trained anywhere."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from foldwise.cohort import InputError, validate
from foldwise.ensembles.fusion.fusion import Fusion
from foldwise.ensembles.fusion.inputs import as_probabilities, check_size
from foldwise.ensembles.fusion.selection import fit_fusion
from foldwise.ensembles.settings import FusionSettings

_DEFAULTS = FusionSettings()


class FusionTreeClassifier(ClassifierMixin, BaseEstimator):
    """Evolves a calibrated tree that fuses several models' probabilities.

    `P` is samples x models x classes, with the classes in the order of `numpy.unique(y)`. For two classes it
    may be samples x models, holding the second class. Fit it on rows that the models did not train on.

    Parameters
    ----------
    fitness : "roc_auc", "pr_auc", "log_loss" or "balanced_accuracy"
    method : "evolved"; "median"; or "paper", which takes the fittest tree as GIRAFFE does
    generations, population : the size of each search
    budget : the most that the models used may cost together
    costs : each model's cost, such as its latency; 1 by default, so that the budget counts models

    Attributes
    ----------
    formula_ : the tree in words
    models_ : indices of the models that it uses; the other models' values are never read again
    front_ : the best tree at each cost, as dicts of cost, quality on the fitted rows, and formula
    history_ : the best and the mean fitness of each generation
    fusion_ : the tree itself; `fusion_.save(path)` writes it as JSON
    """

    def __init__(
        self,
        *,
        fitness: str = _DEFAULTS.fitness,
        method: str = _DEFAULTS.method,
        generations: int = _DEFAULTS.generations,
        population: int = _DEFAULTS.population,
        budget: float | None = None,
        costs: Sequence[float] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.fitness = fitness
        self.method = method
        self.generations = generations
        self.population = population
        self.budget = budget
        self.costs = costs
        self.random_state = random_state

    def fit(self, P: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Samples that share one of the `groups` stay together wherever the search resamples."""
        chosen = {key: value for key, value in self.get_params().items() if key in FusionSettings.model_fields}
        settings, values = validate(FusionSettings, chosen), _as_array(P)
        check_classification_targets(y)
        classes, labels = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        units = np.arange(len(labels)) if groups is None else column_or_1d(groups).astype(str)
        models = values.shape[1]
        costs = [1.0] * models if self.costs is None else [float(cost) for cost in self.costs]
        if not len(values) == len(labels) == len(units):
            raise InputError(f"P has {len(values)} rows, y {len(labels)} and groups {len(units)}. They must match.")
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes.tolist()}. Add samples of another class.")
        if len(costs) != models or not min(costs) > 0:
            raise InputError(f"costs must be {models} positive numbers, one for each model, not {self.costs}.")
        names = [str(name) for name in getattr(P, "columns", (f"model{index}" for index in range(models)))]
        if len(set(names)) < models:
            raise InputError("P has several columns of one name. Give each model its own.")
        leaves = _leaves(values, range(models), len(classes))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.fusion_, selection = fit_fusion(
            np.stack(leaves, axis=1), labels, units, names, [str(c) for c in classes], costs, settings, seed
        )
        self.classes_, self.n_features_in_, self.formula_ = classes, models, self.fusion_.formula
        self.models_ = [names.index(leaf) for leaf in self.fusion_.leaves]
        self.front_, self.history_ = selection.describe_front(names), selection.history
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(P, "columns"):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def predict_proba(self, P: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = _as_array(P)
        if values.shape[1] != self.n_features_in_:
            raise InputError(f"P has {values.shape[1]} models, but the tree was fitted on {self.n_features_in_}.")
        expected = list(getattr(self, "feature_names_in_", []))
        if expected and list(map(str, getattr(P, "columns", expected))) != expected:
            raise InputError(f"P must have the columns that it had in fit, in that order: {', '.join(expected)}.")
        fusion: Fusion = self.fusion_
        return fusion([leaf.astype(float) for leaf in _leaves(values, self.models_, len(self.classes_))])

    def predict(self, P: ArrayLike) -> np.ndarray:
        """The most probable class."""
        most_probable = self.predict_proba(P).argmax(axis=1)
        return self.classes_[most_probable]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.positive_only = True
        return tags


def _as_array(P: ArrayLike) -> np.ndarray:
    values = np.asarray(P)
    if values.ndim not in (2, 3):
        raise InputError(f"P must be samples x models x classes, or samples x models, not {values.shape}.")
    check_size(values.shape[1], values.size, "P")
    return values


def _leaves(values: np.ndarray, models: Sequence[int], classes: int) -> list[np.ndarray]:
    leaves = [as_probabilities(values[:, model], f"P[:, {model}]") for model in models]
    if leaves[0].shape[1] != classes:
        raise InputError(f"P has probabilities for {leaves[0].shape[1]} classes, but y has {classes}.")
    return leaves
