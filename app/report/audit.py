"""The audit in words and tables."""

from foldwise.evaluation import SIGNIFICANCE
from foldwise.explain import FAITHFULNESS, MEASURES
from foldwise.report.findings import Results, Rows, markdown_table


def ranking_rows(subject: Results) -> Rows:
    scores = {(row["method"], row["measure"]): row for row in subject["scores"]}
    shown = [*FAITHFULNESS, *["pointing"] * bool(subject["chance"])]
    return [
        ["Method", "Beats random", *(MEASURES[measure].title for measure in shown)],
        *(
            [
                row["method"],
                "" if row["method"] == "random" else "yes" if row["beats_random"] else "not shown",
                *(_cell(scores.get((row["method"], measure))) for measure in shown),
            ]
            for row in subject["ranking"]
        ),
    ]


def measure_rows(subject: Results) -> Rows:
    """A star marks a difference from random."""
    scores = {(row["method"], row["measure"]): row for row in subject["scores"]}
    methods = [row["method"] for row in subject["ranking"]]
    clear = {
        (row["method"], row["measure"])
        for row in subject["tests"]
        if row["against"] == "random" and row["p_holm"] is not None and row["p_holm"] < SIGNIFICANCE
    }
    rows = [["", *methods]]
    for name, measure in MEASURES.items():
        cells = [_cell(scores.get((method, name))) + "*" * ((method, name) in clear) for method in methods]
        if any(cells):
            rows.append([f"{measure.title} {'↓ ↑'[measure.better + 1]}".strip(), *cells])
    return rows


def audit_notes(subject: Results, planned: int) -> list[str]:
    notes, ratios = [f"{subject['cases']} correctly classified cases of {subject['groups']} groups."], subject["ratios"]
    if subject["cases"] < planned:
        notes.append(f"The budget ended before all {planned} cases were done. Run the audit again to go on.")
    if chance := subject["chance"]:
        notes.append(
            f"Masks cover {chance['mask_share']:.0%} of an input, and hold {chance['pointing']:.0%} of its features."
        )
    notes.append(
        f"Of {ratios.get('ratios', 0)} stability ratios, {ratios.get('floored', 0)} met the denominator's floor. "
        f"At {ratios.get('no_draw_left', 0)} points every draw changed the class."
    )
    return notes


def audit_markdown(results: Results) -> str:
    subject = next(iter(results["subjects"].values()))
    notes = " ".join(audit_notes(subject, results["planned_cases"]))
    return "\n\n".join([subject["verdict"], markdown_table(ranking_rows(subject)), notes])


def _cell(score: Results | None) -> str:
    if not score:
        return ""
    if score["low"] is None:
        return f"{_number(score['mean'])} ({score['note']})"
    return f"{_number(score['mean'])} ({_number(score['low'])} to {_number(score['high'])})"


def _number(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= abs(value) < 10 else f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"
