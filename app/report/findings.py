"""The words and the table that the terminal, the report and MLflow all show."""

from collections.abc import Sequence
from typing import Any

from foldwise.evaluation.metrics import METRICS

Results = dict[str, Any]
MODEL_TITLES = {
    "evolved": "Ensemble",
    "mean": "Plain mean",
    "best_single": "Best single model",
    "upper_bound": "Upper bound (chosen on the test part)",
}
HEADLINE_METRICS = ("roc_auc", "pr_auc", "balanced_accuracy", "accuracy")
SIGNIFICANCE = 0.05


def finding(results: Results) -> str:
    part = results["scored_part"]
    counts, scores = results["data"]["parts"][part], results[part]
    ours, single = scores["evolved"]["roc_auc"], scores["best_single"]["roc_auc"]
    opening = (
        f"On {counts['samples']} {part} samples of {counts['groups']} group{'s' * (counts['groups'] > 1)}, "
        f"the ensemble's ROC-AUC is {ours['value']:.3f}"
    )
    if ours["p_holm"] is None:
        return f"{opening}. These are too few groups for an interval or a comparison."
    opening += f" ({results['interval_level']:.0%} interval {ours['low']:.3f} to {ours['high']:.3f})."
    if ours["low"] <= 0.5:
        opening += " That is no evidence of doing better than chance."
    key, kind = ("p_value", "one-sided") if results["procedure"] == "paper" else ("p_holm", "Holm-corrected")
    p_value = ours[key]
    figures = f"({single['value']:.3f}; {kind} p = {p_value:.3f})"
    if p_value >= SIGNIFICANCE:
        return f"{opening} There is no evidence that the ensemble beats the best single model {figures}."
    verdict = "better" if ours["value"] > single["value"] else "worse"
    return f"{opening} It is {verdict} than the best single model {figures}."


def cautions(results: Results) -> list[str]:
    notes = []
    if results["scored_part"] != "test":
        notes.append("A development run: the test part is still sealed, and the ensemble is not registered.")
    elif results["times_scored"] > 1:
        notes.append(
            f"This test part has been scored by {results['times_scored']} different studies in this folder. "
            "Choosing among them flatters the result; develop with --dev."
        )
    if results["procedure"] == "paper":
        notes.append("The ECG paper's statistics: samples are resampled, intervals are 90%, and tests one-sided.")
    if results["fusion"]["method"] == "paper" and results["scored_part"] != "test":
        notes.append("The paper's tree is fitted on the validation part, so these scores are optimistic.")
    return notes


def score_rows(scores: Results, metrics: Sequence[str] | None = None) -> list[list[str]]:
    """A header, and a row for each metric with a column for each model."""
    names = metrics or list(scores["evolved"])
    header = ["", *(MODEL_TITLES[model] for model in scores)]
    return [
        header,
        *([METRICS[name].title, *(_cell(entries[name]) for entries in scores.values())] for name in names),
    ]


def part_rows(summary: dict[str, Any]) -> list[list[str]]:
    rows = [
        [part, each["groups"], each["samples"], *each["labels"].values()] for part, each in summary["parts"].items()
    ]
    return [
        ["Part", "Groups", "Samples", *summary["classes"]],
        *([str(cell) for cell in row] for row in rows),
    ]


def markdown_summary(results: Results) -> str:
    header, *rows = score_rows(results[results["scored_part"]], HEADLINE_METRICS)
    # MLflow's UI leaves no room between cells.
    lines = [f"| {' &emsp; | '.join(row)} |" for row in (header, *rows)]
    table = "\n".join([lines[0], "| :-- " * len(header) + "|", *lines[1:]])
    guide = "Pictures and the report are under Artifacts. The members are this run's child runs."
    return "\n\n".join(
        [finding(results), *cautions(results), table, f"Tree: `{results['fusion']['formula'][:1500]}`", guide]
    )


def _cell(entry: dict[str, Any]) -> str:
    if entry["value"] is None:
        return entry["note"]
    interval = entry["note"] or f"{entry['low']:.3f} to {entry['high']:.3f}"
    return f"{entry['value']:.3f} ({interval})"
