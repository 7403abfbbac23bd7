"""The words and the table that the terminal, the report and MLflow all show."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from foldwise.evaluation import METRICS, MIN_GROUPS, SIGNIFICANCE, SUPPOSED_AUC, SUPPOSED_SENSITIVITY

Results = dict[str, Any]
Rows = list[list[str]]
MODEL_TITLES = {
    "evolved": "Ensemble",
    "mean": "Plain mean",
    "best_single": "Best single model",
    "upper_bound": "Upper bound (chosen on the test part)",
}
TEST_TITLES = {"delong": "DeLong, ROC-AUC", "paired_t": "Paired t, Brier score", "welch_t": "Welch's t, Brier score"}
HEADLINE_METRICS = ("roc_auc", "pr_auc", "balanced_accuracy", "accuracy")
WIDE_INTERVAL = 0.2


def scored_counts(results: Results) -> Results:
    data = results["data"]
    return data if data.get("outer_folds") else data["parts"][results["scored_part"]]


def finding(results: Results) -> str:
    part, counts = results["scored_part"], scored_counts(results)
    ours, single = (results[part].get(model, {}).get("roc_auc") for model in ("evolved", "best_single"))
    outer = f", each tested once in {folds} outer folds" if (folds := results["data"].get("outer_folds")) else ""
    opening = f"On {counts['samples']} {part} samples of {counts['groups']} group{'s' * (counts['groups'] > 1)}{outer}"
    if ours["value"] is None:
        return f"{opening}, the ensemble has no ROC-AUC: {ours['note']}."
    opening += f", the ensemble's ROC-AUC is {ours['value']:.3f}"
    if ours["low"] is None:
        return f"{opening}. These are too few groups for an interval or a comparison."
    opening += f" ({results['interval_level']:.0%} interval {ours['low']:.3f} to {ours['high']:.3f})."
    if ours["low"] <= 0.5:
        opening += " That is no evidence of doing better than chance."
    if not single:
        return opening
    key, kind = ("p_value", "one-sided") if results["procedure"] == "paper" else ("p_holm", "Holm-corrected")
    figures = f"({single['value']:.3f}; {kind} p = {ours[key]:.3f})"
    if ours[key] >= SIGNIFICANCE:
        return f"{opening} There is no evidence that the ensemble beats the best single model {figures}."
    verdict = "better" if ours["value"] > single["value"] else "worse"
    return f"{opening} It is {verdict} than the best single model {figures}."


def site_finding(results: Results) -> list[str]:
    if "sites" not in results:
        return []
    within = "; ".join(f"{site} {cell(scores['roc_auc'])}" for site, scores in results["sites"].items())
    return [f"ROC-AUC within each site: {within}. Site alone gets {cell(results['site_alone']['roc_auc'])}."]


def cautions(results: Results) -> list[str]:
    notes = []
    if results["scored_part"] == "validation":
        notes.append("A development run: the test part is still sealed, and the ensemble is not registered.")
        if results["fusion"]["method"] == "paper":
            notes.append("The paper's tree is fitted on the validation part, so these scores are optimistic.")
    elif results.get("times_scored", 0) > 1:
        notes.append(
            f"This test part has been scored by {results['times_scored']} different ensembles in this folder. "
            "Choosing among them flatters the result; develop with --dev."
        )
    if results["procedure"] == "paper":
        notes.append("The ECG paper's statistics: samples are resampled, intervals are 90%, and tests one-sided.")
    return notes


def outlook(summary: Results) -> str:
    """What `check` says of the intervals to come."""
    folds, cure = min(5, summary["expected"]["rarest_groups"]), ""
    if not summary["outer_folds"] and summary["groups"] >= MIN_GROUPS and folds >= 3:
        cure = f" With --set split.outer_folds={folds}, every group is tested."
    if not (intervals := summary["expected"]["intervals"]):
        return f"Too few groups are tested for an interval, which needs {MIN_GROUPS}, and 3 of each class.{cure}"
    (low, high), sensitivity = intervals["roc_auc"], intervals["sensitivity"]
    return (
        f"For '{summary['expected']['class']}', a ROC-AUC of {SUPPOSED_AUC} gets an interval of about {low:.2f} to "
        f"{high:.2f}, and a sensitivity of {SUPPOSED_SENSITIVITY} one of {sensitivity[0]:.2f} to {sensitivity[1]:.2f}."
    ) + cure * (high - low > WIDE_INTERVAL)


def score_rows(scores: Results, metrics: Sequence[str] | None = None) -> Rows:
    """A header, and a row for each metric with a column for each model."""
    names = metrics or list(next(iter(scores.values())))
    header = ["", *(MODEL_TITLES[model] for model in scores)]
    return [header, *([METRICS[name].title, *(cell(entries[name]) for entries in scores.values())] for name in names)]


def part_rows(summary: Results) -> Rows:
    """With several sites, each part is followed by its share at each."""
    sites = summary["sites"] if len(summary.get("sites", ())) > 1 else {}
    rows = [["Part", *["Site"] * bool(sites), "Groups", "Samples", *summary["classes"]]]
    for part, whole in summary["parts"].items():
        for site, each in [("all", whole), *((site, parts[part]) for site, parts in sites.items() if part in parts)]:
            counts = [each["groups"], each["samples"], *each["labels"].values()]
            rows.append([part * (each is whole), *[site] * bool(sites), *map(str, counts)])
    return rows


def comparison_rows(table: pd.DataFrame) -> Rows:
    """A block for each metric, from what `compare` returns."""
    rows = [["Metric", "Model", "Value", "p", "p, Holm", "Other tests"]]
    for metric, block in table.astype(object).where(table.notna(), None).groupby("metric", sort=False):
        for number, row in enumerate(block.to_dict("records")):
            others = [
                f"{TEST_TITLES[test].split(',')[0]} {p_cell(p)}"
                for test in TEST_TITLES
                if (p := row[f"p_{test}"]) is not None
            ]
            title = METRICS[str(metric)].title * (number == 0)
            rows.append(
                [title, row["model"], cell(row), p_cell(row["p_value"]), p_cell(row["p_holm"]), ", ".join(others)]
            )
    return rows


def markdown_table(rows: Rows) -> str:
    # MLflow's UI leaves no room between cells.
    lines = [f"| {' &emsp; | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "| :-- " * len(rows[0]) + "|", *lines[1:]])


def markdown_summary(results: Results) -> str:
    table = markdown_table(score_rows(results[results["scored_part"]], HEADLINE_METRICS))
    guide = "Pictures are under Artifacts." + " The members are this run's child runs." * ("members" in results)
    return "\n\n".join(
        [finding(results), *cautions(results), table, f"Tree: `{results['fusion']['formula'][:1500]}`", guide]
    )


def cell(entry: Results) -> str:
    if entry["value"] is None:
        return entry["note"]
    interval = entry["note"] or f"{entry['low']:.3f} to {entry['high']:.3f}"
    return f"{entry['value']:.3f} ({interval})"


def p_cell(p_value: float | None) -> str:
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
