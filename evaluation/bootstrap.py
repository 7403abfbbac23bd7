"""Score several models on the same resamples of groups."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from foldwise.evaluation.intervals import holm, paired_p_value, percentile_interval, wilson_interval
from foldwise.evaluation.metrics import METRICS, Metric
from foldwise.evaluation.settings import EvidenceSettings
from foldwise.evaluation.tally import Tally, Weighted

MIN_GROUPS = 20
MIN_GROUPS_BEHIND_A_METRIC = 3
TOO_FEW_GROUPS = "too few groups"
UNDEFINED = "undefined on these predictions"
_CELLS_AT_ONCE = 16_000_000


def score_models(
    labels: np.ndarray,
    models: Mapping[str, tuple[np.ndarray, np.ndarray]],
    groups: np.ndarray,
    baseline: str,
    settings: EvidenceSettings,
    seed: int,
    metrics: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A row for each model and metric, from each model's probabilities and predicted classes.

    What can't be computed is NaN, and `note` says why. `p_value` is against the baseline, and `p_holm`
    corrects it over the models of one metric.
    """
    is_paper = settings.procedure == "paper"
    units = np.arange(len(labels)) if is_paper else pd.factorize(groups, sort=True)[0]
    tallies = {name: Tally(labels, *predictions, units) for name, predictions in models.items()}
    is_binary = tallies[baseline].classes == 2
    names = metrics or [name for name, metric in METRICS.items() if is_binary or not metric.binary_only]
    chunks: dict[tuple[str, str], list[np.ndarray]] = {(model, name): [] for model in models for name in names}
    with np.errstate(all="ignore"):
        for counts in _resample_counts(units.max() + 1, settings.resamples, seed):
            for model, tally in tallies.items():
                weighted = Weighted(tally, counts)
                for name in names:
                    chunks[model, name].append(METRICS[name].compute(weighted))
    values = {key: np.concatenate(parts) for key, parts in chunks.items()}
    table = pd.DataFrame(
        {"model": model, "metric": name}
        | _estimate(
            METRICS[name],
            tallies[model],
            own,
            None if model == baseline else values[baseline, name],
            settings,
        )
        for (model, name), own in values.items()
    ).reindex(columns=["model", "metric", "value", "low", "high", "p_value", "p_holm", "note"])
    tested = table.dropna(subset="p_value").groupby("metric")["p_value"]
    table["p_holm"] = tested.transform(lambda p_values: holm(p_values.to_numpy()))
    return table


def _resample_counts(groups: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """How often each group is drawn (groups x resamples), beginning with the sample itself."""
    yield np.ones((groups, 1))
    generator = np.random.default_rng(seed)
    at_once = max(1, min(256, _CELLS_AT_ONCE // groups))
    for start in range(0, resamples, at_once):
        drawn = generator.integers(groups, size=(min(at_once, resamples - start), groups))
        yield np.array([np.bincount(draw, minlength=groups) for draw in drawn]).T.astype(float, order="C")


def _estimate(
    metric: Metric, tally: Tally, own: np.ndarray, baseline: np.ndarray | None, settings: EvidenceSettings
) -> dict[str, float | str]:
    value, draws = own[0], own[1:][np.isfinite(own[1:])]
    if not np.isfinite(value):
        return {"note": UNDEFINED}
    groups = tally.groups.max() + 1
    behind = np.count_nonzero(np.bincount(tally.groups[metric.trials(tally)])) if metric.trials else groups
    if groups < MIN_GROUPS or behind < MIN_GROUPS_BEHIND_A_METRIC or len(draws) < settings.resamples / 2:
        return {"value": value, "note": TOO_FEW_GROUPS}
    is_paper = settings.procedure == "paper"
    if metric.trials and not is_paper:
        low, high = wilson_interval(min(value, 1), draws, int(behind), settings.level)
    else:
        low, high = percentile_interval(draws, settings.level)
    estimate = {"value": value, "low": low, "high": high, "note": ""}
    if baseline is not None and metric.better and np.isfinite(baseline[0]):
        gains = metric.better * (own - baseline)
        estimate["p_value"] = paired_p_value(gains[0], gains[1:][np.isfinite(gains[1:])], one_sided=is_paper)
    return estimate
