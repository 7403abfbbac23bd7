"""The model card: what a version is, how it scored, and why it was promoted. It holds aggregates alone."""

from collections.abc import Sequence

from foldwise.promotion.gate import Check
from foldwise.report.findings import HEADLINE_METRICS, Results, cautions, finding, markdown_table, score_rows

MAX_LIST = 400


def model_card(results: Results, decision: str, checks: Sequence[Check], run_link: str) -> str:
    """What matters most comes first, since the registry cuts a long text."""
    data, fusion = results["data"], results["fusion"]
    threshold = f" The threshold for the last is {fusion['threshold']:.3f}." if fusion["threshold"] is not None else ""
    sites = f" from {len(data['sites'])} sites" if len(data.get("sites", ())) > 1 else ""
    inputs = "images" if data["kind"] == "images" else "pose recordings"
    return "\n\n".join(
        [
            "### Use",
            f"For research; not a medical device. It sorts {inputs} into {_code(', '.join(results['classes']))}."
            f"{threshold} It gives a class to any input, however unlike its data; validate it with "
            "`foldwise evaluate` before using it elsewhere.",
            "### Decision",
            decision,
            "\n".join(f"- {check}" for check in checks),
            "### Evidence",
            " ".join([finding(results), *cautions(results)]),
            markdown_table(score_rows(results["test"], HEADLINE_METRICS)),
            "### Origin",
            f"[The study's run]({run_link}) has every setting. It had {data['samples']} samples of {data['groups']} "
            f"groups{sites}, with the fingerprint {data['fingerprint']}. {len(fusion['members'])} members are fused "
            f"as {_code(fusion['formula'])}, by foldwise {results['versions']['foldwise']}.",
        ]
    )


def _code(text: str) -> str:
    """Users' names stay text in Markdown."""
    return "`" + " ".join(text[:MAX_LIST].replace("`", "'").split()) + "`"
