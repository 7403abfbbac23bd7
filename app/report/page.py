"""`report.html`: one page that needs nothing beside it."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from foldwise.cohort import read_json, validate, write_text
from foldwise.report import audit, findings
from foldwise.report.findings import Results
from foldwise.report.methods import checklist_rows, methods_paragraph
from foldwise.report.tables import export_tables, study_tables
from foldwise.study import Study
from foldwise.study.loading import read_study_file


def write_report(folder: Path, results: Results | None = None) -> None:
    """Of a study or an external validation, with its audit if it has one. The tables are exported too."""
    results = results or read_json(folder / "results.json")
    study = validate(Study, read_study_file(folder / "study.yaml")) if "members" in results else None
    audited = read_json(file) if (file := folder / "audit" / "results.json").exists() else None
    tables = study_tables(results) | {"checklist": checklist_rows(results, bool(audited))}
    export_tables(folder / "tables", tables)
    methods = methods_paragraph(study, results)
    _render("report.html", folder, study=study, results=results, tables=tables, audited=audited, methods=methods)


def write_audit_page(folder: Path, audited: Results) -> None:
    subjects = audited["subjects"]
    export_tables(folder / "tables", {name: audit.measure_rows(subjects[name]) for name in subjects})
    _render("audit.html", folder, audited=audited)


def _render(template: str, folder: Path, **values: object) -> None:
    def embedded(name: str) -> str | None:
        path = folder / name
        return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}" if path.exists() else None

    loader = PackageLoader("foldwise.report", "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.globals |= {"embedded": embedded, "findings": findings, "audit": audit}
    write_text(folder / "report.html", environment.get_template(template).render(**values))
