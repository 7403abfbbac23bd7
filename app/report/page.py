"""`report.html`: one page that needs nothing beside it."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from foldwise.cohort.storage import write_text
from foldwise.report.findings import MODEL_TITLES, Results, cautions, finding, part_rows, score_rows
from foldwise.study import Study


def write_report(folder: Path, study: Study, results: Results) -> None:
    def embedded(name: str) -> str | None:
        path = folder / name
        return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}" if path.exists() else None

    environment = Environment(loader=PackageLoader("foldwise.report", "."), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.html").render(
        study=study,
        results=results,
        scores=results[results["scored_part"]],
        finding=finding(results),
        cautions=cautions(results),
        titles=MODEL_TITLES,
        score_rows=score_rows,
        part_rows=part_rows,
        embedded=embedded,
    )
    write_text(folder / "report.html", page)
