"""The report's tables by name, and their export as CSV and LaTeX."""

from pathlib import Path

import pandas as pd

from foldwise.cohort import write_table, write_text
from foldwise.evaluation import METRICS
from foldwise.report.findings import MODEL_TITLES, TEST_TITLES, Results, Rows, cell, p_cell, part_rows, score_rows

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " "}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$"}
)


def study_tables(results: Results) -> dict[str, Rows]:
    """Those that the results have the figures for."""
    scores, classes = results[results["scored_part"]], results["classes"]
    tables = {"results": score_rows(scores), "cohort": part_rows(results["data"])}
    if len(scores) > 1:
        tables["tests"] = _test_rows(scores, results.get("tests", {}))
    if "confusion" in results:
        counts = ([name, *map(str, row)] for name, row in zip(classes, results["confusion"], strict=True))
        tables["confusion"] = [["Label", *(f"Predicted {name}" for name in classes)], *counts]
    if "positive_classes" in results:
        tables["positive_classes"] = score_rows(results["positive_classes"])
    if "by_class" in results:
        tables["by_class"] = _slice_rows("Class", results["by_class"], with_counts=False)
    if "by_group" in results:
        tables["by_group"] = _slice_rows("", {"By group": results["by_group"]})
    if "sites" in results:
        tables["sites"] = _slice_rows("Site", results["sites"] | {"(site alone)": results["site_alone"]})
    if "site_matrix" in results:
        sites = list(results["sites"])
        tables["site_matrix"] = [["Trained at", *(f"ROC-AUC at {site}" for site in sites)]] + [
            [trained, *(row if isinstance(row, str) else cell(row[site]["roc_auc"]) for site in sites)]
            for trained, row in results["site_matrix"].items()
        ]
    if subgroups := results.get("subgroups"):
        levels = {f"{column}: {level}": each for column in subgroups for level, each in subgroups[column].items()}
        tables["subgroups"] = _slice_rows("Subgroup", levels)
    if "decision_curve" in results:
        points = [
            (f"{row['threshold']:.2f}", row | {"note": "too few groups" * (row["low"] is None)})
            for row in results["decision_curve"]
        ]
        tables["decision_curve"] = [["Threshold", "Net benefit"], *([name, cell(row)] for name, row in points)]
    if candidates := results.get("candidates"):
        tables["candidates"] = [["Candidate", "Fate", "Folds", "Log loss", "With the ensemble", "MFLOP"]] + [
            [
                c["name"],
                c["fate"],
                str(c["folds"]),
                f"{c['log_loss']:.3f}",
                f"{c['ensemble_log_loss']:.3f}",
                f"{c['mflops']:.0f}",
            ]
            for c in candidates
        ]
    return tables


def export_tables(folder: Path, tables: dict[str, Rows]) -> None:
    for name, (header, *body) in tables.items():
        write_table(folder / f"{name}.csv", pd.DataFrame(body, columns=header))
        first, *rest = (" & ".join(text.translate(_LATEX) for text in row) + r" \\" for row in (header, *body))
        opening = rf"\begin{{tabular}}{{{'l' * len(header)}}}"
        lines = [opening, r"\hline", first, r"\hline", *rest, r"\hline", r"\end{tabular}", ""]
        write_text(folder / f"{name}.tex", "\n".join(lines))


def _test_rows(scores: Results, tests: Results) -> Rows:
    rows = [["Against the best single model", "Test", "p", "p, Holm"]]
    for model in (name for name in scores if name != "best_single"):
        paired = {
            f"Bootstrap, {METRICS[name].title}": scores[model][name]
            for name in ("roc_auc", "pr_auc", "balanced_accuracy")
        }
        for title, test in (paired | {TEST_TITLES[name]: test for name, test in tests.get(model, {}).items()}).items():
            missing = f"not computed: {test['note']}"
            rows.append([MODEL_TITLES[model], title, p_cell(test["p_value"]) or missing, p_cell(test["p_holm"])])
    return rows


def _slice_rows(title: str, slices: Results, with_counts: bool = True) -> Rows:
    counts = ["groups", "samples"] * with_counts
    metrics = [name for name in next(iter(slices.values())) if name in METRICS]
    return [
        [title, *(name.capitalize() for name in counts), *(METRICS[name].title for name in metrics)],
        *(
            [name, *(str(each[count]) for count in counts), *(cell(each[m]) for m in metrics)]
            for name, each in slices.items()
        ),
    ]
