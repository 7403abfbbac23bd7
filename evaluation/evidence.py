"""Everything that is reported of scored predictions, as plain values."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.evaluation.bootstrap import TOO_FEW_GROUPS
from foldwise.evaluation.intervals import MIN_GROUPS, holm_within, wilson_interval
from foldwise.evaluation.metrics import at_prevalence
from foldwise.evaluation.scored import Scored
from foldwise.evaluation.significance import delong_test, paired_t_test, welch_t_test
from foldwise.evaluation.tally import squared_errors

Evidence = dict[str, Any]
CLASS_METRICS = ("roc_auc", "pr_auc", "sensitivity", "specificity", "ppv", "npv", "f1", "calibration_slope")
SLICE_METRICS = ("roc_auc", "balanced_accuracy", "accuracy", "brier")


def by_model(table: pd.DataFrame, inner: str = "metric") -> Evidence:
    nested: Evidence = {}
    for row in table.astype(object).where(table.notna(), None).to_dict("records"):
        nested.setdefault(row.pop("model"), {})[row.pop(inner)] = row
    return nested


def slice_scores(scored: Scored, metrics: tuple[str, ...] | None = None) -> Evidence:
    """The first model's counts and its main scores."""
    metrics = metrics or (*SLICE_METRICS, *["sensitivity", "specificity"] * (len(scored.classes) == 2))
    (scores,) = by_model(scored.alone().table(metrics).drop(columns=["p_value", "p_holm"])).values()
    return {**scored.counts, **scores}


def in_depth(scored: Scored, binary: Scored | None) -> Evidence:
    """`binary` is the same task, or with several classes the positive ones against the rest."""
    confusion = np.zeros((len(scored.classes),) * 2, int)
    np.add.at(confusion, (scored.labels, scored.main.decided), 1)
    evidence: Evidence = {"confusion": confusion.tolist()}
    if len(scored.models) > 1:
        evidence["tests"] = by_model(other_tests(scored), "test")
    if len(scored.classes) > 2:
        evidence["by_class"] = {
            name: slice_scores(scored.against_rest([name]), CLASS_METRICS) for name in scored.classes
        }
    if scored.counts["groups"] < scored.counts["samples"]:
        evidence |= {"by_group": slice_scores(scored.by_group()), "consistency": consistency(scored)}
    if binary and (prevalence := scored.settings.prevalence):
        (scores,) = by_model(binary.alone().table(at_prevalence(prevalence))).values()
        evidence["at_prevalence"] = {"prevalence": prevalence, **scores}
    return evidence


def consistency(scored: Scored) -> Evidence:
    """Among groups with several samples, the share whose samples all get one class."""
    decided = pd.Series(scored.main.decided).groupby(scored.groups)
    same = (decided.nunique() == 1)[decided.size() > 1]
    entry = {"groups": len(same), "value": float(same.mean()), "low": None, "high": None, "note": TOO_FEW_GROUPS}
    if len(same) >= MIN_GROUPS:
        low, high = wilson_interval(float(same.mean()), 0, len(same), scored.settings.level)
        entry |= {"low": low, "high": high, "note": ""}
    return entry


def other_tests(scored: Scored) -> pd.DataFrame:
    """Against the baseline: DeLong's test of ROC-AUC, and t-tests of each group's mean Brier score."""
    baseline, rows = scored.models[scored.baseline].probabilities, []

    def by_group(probabilities: np.ndarray) -> np.ndarray:
        return pd.Series(squared_errors(scored.labels, probabilities)).groupby(scored.groups).mean().to_numpy()

    too_few = TOO_FEW_GROUPS * (scored.counts["groups"] < MIN_GROUPS)
    obstacle = too_few or "needs two classes" * (len(scored.classes) > 2)
    obstacle = obstacle or "samples share groups" * (scored.counts["groups"] < scored.counts["samples"])
    for model, (own, _) in scored.models.items():
        if model != scored.baseline:
            delong = np.nan if obstacle else delong_test(scored.labels == 1, own[:, 1], baseline[:, 1])
            rows.append([model, "delong", delong, obstacle])
            for name, test in (("paired_t", paired_t_test), ("welch_t", welch_t_test)):
                rows.append([model, name, np.nan if too_few else test(by_group(own), by_group(baseline)), too_few])
    table = pd.DataFrame(rows, columns=["model", "test", "p_value", "note"])
    table.loc[table["p_value"].isna() & (table["note"] == ""), "note"] = "too few of a class, or no spread"
    return table.assign(p_holm=holm_within(table["p_value"], table["test"]))
