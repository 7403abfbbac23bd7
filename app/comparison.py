"""Intervals and tests for models trained anywhere."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise.cohort import InputError, encode, find_classes, suggest, validate
from foldwise.ensembles import as_probabilities, check_size
from foldwise.evaluation import EvidenceSettings, Predicted, Scored, decide, other_tests

TESTED_METRICS = {"delong": "roc_auc", "paired_t": "brier", "welch_t": "brier"}


def compare(
    y: ArrayLike,
    predictions: Mapping[str, ArrayLike],
    groups: ArrayLike | None = None,
    baseline: str | None = None,
    seed: int = 0,
    *,
    positive: object = None,
    threshold: float = 0.5,
    resamples: int = 1000,
) -> pd.DataFrame:
    """A row for each model and metric, with its interval and its p-value against the baseline (the first model).

    A model gives the positive class's probabilities, or a column for each class in sorted order. Without `groups`,
    every row counts as a person of its own.
    """
    given = _column(y, "y")
    inverse, ordered = pd.factorize(given, sort=True)
    names = [str(name) for name in ordered]
    classes = find_classes(names, [] if positive is None else [str(positive)], "positive=CLASS")[0]
    check_size(len(predictions), len(predictions) * len(given) * len(classes), "predictions")
    models = {}
    for name, values in predictions.items():
        values = np.asarray(values)
        probabilities = as_probabilities(values, f"Model '{name}'", dtype=np.float64)
        if probabilities.shape != (len(given), len(classes)):
            raise InputError(
                f"Model '{name}' has shape {values.shape}, but y has {len(given)} rows of {len(classes)} classes."
            )
        models[name] = probabilities if values.size == len(given) else probabilities[:, encode(classes, names)]
    units = np.arange(len(given)) if groups is None else _column(groups, "groups").astype(str)
    if len(units) != len(given):
        raise InputError(f"y has {len(given)} rows, and groups {len(units)}. They must match.")
    return comparison(classes, encode(names, classes)[inverse], models, units, baseline, seed, threshold, resamples)


def comparison(
    classes: Sequence[str],
    labels: np.ndarray,
    models: Mapping[str, np.ndarray],
    groups: np.ndarray,
    baseline: str | None,
    seed: int,
    threshold: float,
    resamples: int,
) -> pd.DataFrame:
    settings = validate(EvidenceSettings, {"resamples": resamples, "threshold": {"fixed": threshold}})
    if baseline is not None and baseline not in models:
        raise InputError(f"There is no model '{baseline}' to be the baseline. {suggest(baseline, map(str, models))}")
    cutoffs = np.array([1 - threshold, threshold]) if len(classes) == 2 else np.ones(len(classes))
    predicted = {name: Predicted(values, decide(values, cutoffs)) for name, values in models.items()}
    first = next(iter(models)) if baseline is None else baseline
    scored = Scored(tuple(classes), labels, groups, predicted, first, cutoffs, settings, seed)
    table, tests = scored.table(), other_tests(scored)
    for test, metric in TESTED_METRICS.items():
        p_values = tests[tests["test"] == test].set_index("model")["p_value"]
        table.insert(
            len(table.columns) - 1,
            f"p_{test}",
            table["model"].map(p_values).where(table["metric"] == metric).astype(float),
        )
    return table


def _column(values: ArrayLike, name: str) -> np.ndarray:
    column = np.asarray(values)
    column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.ndim != 1 or pd.isna(column).any():
        raise InputError(f"{name} must have one value for each row, and none missing.")
    return column
