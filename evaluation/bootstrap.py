"""Score several models on the same resamples of groups."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from foldwise.evaluation.intervals import (
    MIN_GROUPS,
    STEEP_POWER,
    effective_groups,
    holm_within,
    paired_p_value,
    percentile_interval,
    small_sample_factor,
    wilson_interval,
)
from foldwise.evaluation.metrics import METRICS, Metric, Metrics
from foldwise.evaluation.resampling import resample_counts, resampled_units
from foldwise.evaluation.settings import EvidenceSettings
from foldwise.evaluation.tally import Tally, Weighted

MIN_GROUPS_BEHIND_A_METRIC = 3
TOO_FEW_GROUPS = "too few groups"
UNDEFINED = "undefined on these predictions"
ONE_CLASS = "a class is missing"
Predictions = tuple[np.ndarray, np.ndarray]
"""Probabilities, and predicted classes."""


def score_models(
    labels: np.ndarray,
    models: Mapping[str, Predictions],
    groups: np.ndarray,
    baseline: str,
    settings: EvidenceSettings,
    seed: int,
    metrics: Sequence[str] | Metrics | None = None,
) -> pd.DataFrame:
    """A row for each model and metric, from each model's probabilities and predicted classes.

    What can't be computed is NaN, and `note` says why. `p_value` is against the baseline, and `p_holm`
    corrects it over the models of one metric.
    """
    units = resampled_units(groups, settings)
    tallies = {name: Tally(labels, *predictions, units) for name, predictions in models.items()}
    is_binary = tallies[baseline].classes == 2
    names = metrics or [name for name, metric in METRICS.items() if is_binary or not metric.binary_only]
    chosen = names if isinstance(names, Mapping) else {name: METRICS[name] for name in names}
    values = _resampled(tallies, chosen, settings, seed)
    table = pd.DataFrame(
        {"model": model, "metric": name}
        | _estimate(
            chosen[name],
            tallies[model],
            own,
            None if model == baseline else values[baseline, name],
            settings,
        )
        for (model, name), own in values.items()
    ).reindex(columns=["model", "metric", "value", "low", "high", "p_value", "p_holm", "note"])
    table["p_holm"] = holm_within(table["p_value"], table["metric"])
    return table


def paired_gain(
    labels: np.ndarray,
    first: Predictions,
    second: Predictions,
    groups: np.ndarray,
    name: str,
    settings: EvidenceSettings,
    seed: int,
) -> tuple[float, float, float, float]:
    """Both models' values, and the interval of the first less the second, which is NaN with too few groups."""
    units, metric = resampled_units(groups, settings), METRICS[name]
    tallies = {"first": Tally(labels, *first, units), "second": Tally(labels, *second, units)}
    ours, theirs = _resampled(tallies, {name: metric}, settings, seed).values()
    gain, draws = ours[0] - theirs[0], (ours - theirs)[1:]
    draws = draws[np.isfinite(draws)]
    if not np.isfinite(gain) or (sizes := _group_sizes(metric, tallies["first"], len(draws), settings)) is None:
        return ours[0], theirs[0], np.nan, np.nan
    low, high = percentile_interval(
        gain + (draws - gain) * small_sample_factor(effective_groups(sizes)), settings.level
    )
    return ours[0], theirs[0], low, high


def _resampled(
    tallies: Mapping[str, Tally], metrics: Metrics, settings: EvidenceSettings, seed: int
) -> dict[tuple[str, str], np.ndarray]:
    """By model and metric: the value, and then that of each resample."""
    chunks: dict[tuple[str, str], list[np.ndarray]] = {(model, name): [] for model in tallies for name in metrics}
    with np.errstate(all="ignore"):
        for counts in resample_counts(next(iter(tallies.values())).groups.max() + 1, settings.resamples, seed):
            for model, tally in tallies.items():
                weighted = Weighted(tally, counts)
                for name, metric in metrics.items():
                    chunks[model, name].append(metric.compute(weighted))
    return {key: np.concatenate(parts) for key, parts in chunks.items()}


def _group_sizes(metric: Metric, tally: Tally, draws: int, settings: EvidenceSettings) -> np.ndarray | None:
    """Of the groups behind a metric; none if they are too few for an interval."""
    sizes = np.bincount(tally.groups[metric.trials(tally)] if metric.trials else tally.groups)
    is_small = tally.groups.max() + 1 < MIN_GROUPS or np.count_nonzero(sizes) < MIN_GROUPS_BEHIND_A_METRIC
    return None if is_small or draws < settings.resamples / 2 else sizes


def _estimate(
    metric: Metric, tally: Tally, own: np.ndarray, baseline: np.ndarray | None, settings: EvidenceSettings
) -> dict[str, float | str]:
    value, draws = own[0], own[1:][np.isfinite(own[1:])]
    if not np.isfinite(value):
        return {"note": ONE_CLASS if len(tally.present) < tally.classes else UNDEFINED}
    if (sizes := _group_sizes(metric, tally, len(draws), settings)) is None:
        return {"value": value, "note": TOO_FEW_GROUPS}
    behind, groups, is_paper = np.count_nonzero(sizes), effective_groups(sizes), settings.procedure == "paper"
    if metric.trials and not is_paper:
        power = STEEP_POWER if metric.is_area else STEEP_POWER - (STEEP_POWER - 1) * behind / sizes.sum()
        low, high = wilson_interval(min(value, 1), draws.var(), groups, settings.level, power)
    else:
        low, high = percentile_interval(draws, settings.level)
    estimate = {"value": value, "low": low, "high": high, "note": ""}
    if baseline is not None and metric.better and np.isfinite(baseline[0]):
        gains = metric.better * (own - baseline)
        estimate["p_value"] = paired_p_value(gains[0], gains[1:][np.isfinite(gains[1:])], None if is_paper else groups)
    return estimate
