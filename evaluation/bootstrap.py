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


def score_models(
    labels: np.ndarray,
    models: Mapping[str, tuple[np.ndarray, np.ndarray]],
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
    chunks: dict[tuple[str, str], list[np.ndarray]] = {(model, name): [] for model in models for name in names}
    with np.errstate(all="ignore"):
        for counts in resample_counts(units.max() + 1, settings.resamples, seed):
            for model, tally in tallies.items():
                weighted = Weighted(tally, counts)
                for name in names:
                    chunks[model, name].append(chosen[name].compute(weighted))
    values = {key: np.concatenate(parts) for key, parts in chunks.items()}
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


def _estimate(
    metric: Metric, tally: Tally, own: np.ndarray, baseline: np.ndarray | None, settings: EvidenceSettings
) -> dict[str, float | str]:
    value, draws = own[0], own[1:][np.isfinite(own[1:])]
    if not np.isfinite(value):
        return {"note": ONE_CLASS if len(tally.present) < tally.classes else UNDEFINED}
    sizes = np.bincount(tally.groups[metric.trials(tally)] if metric.trials else tally.groups)
    behind, is_paper = np.count_nonzero(sizes), settings.procedure == "paper"
    is_small = tally.groups.max() + 1 < MIN_GROUPS or behind < MIN_GROUPS_BEHIND_A_METRIC
    if is_small or len(draws) < settings.resamples / 2:
        return {"value": value, "note": TOO_FEW_GROUPS}
    groups = effective_groups(sizes)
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
