"""Commands that use a saved ensemble."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foldwise.cli.studies import print_result
from foldwise.cli.terminal import Changes, print_next, print_table, progress_bars, short
from foldwise.cohort import InputError, Problems

if TYPE_CHECKING:
    from foldwise.model import Model

Saved = Annotated[str, typer.Argument(metavar="MODEL", help="A study folder, or a URI such as models:/ecg/1.")]
AllowImport = Annotated[bool, typer.Option("--allow-import", help="Import the code of a custom network.")]
Site = Annotated[str | None, typer.Option(help="Of all the files, if the ensemble hides regions by site.")]
Facts = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="As in poses.fps=25, data.path=scan or explain.layer=-3."),
]


def predict(
    model: Saved,
    data: Annotated[Path, typer.Argument(help="A manifest, a folder or one file.")],
    out: Annotated[Path, typer.Option(help="The table to write.")] = Path("predictions.csv"),
    site: Site = None,
    facts: Facts = None,
    allow_import: AllowImport = False,
) -> None:
    """Write each sample's class and probabilities."""
    from foldwise.cohort import check_output, write_table

    check_output(out, [data])
    stated = stated_facts(facts, "data", "poses", "images")
    with progress_bars() as progress:
        loaded = load_with(model, stated, allow_import)
        table, windows = loaded.predict_with_windows(data, stated["data"], progress("Predicting"), site)
    write_table(out, table)
    print_table([["Predicted", "Samples"], *([str(k), str(n)] for k, n in table["predicted"].value_counts().items())])
    print(f"Predictions: {short(out)}")
    if windows is not None:
        write_table(over_time := out.with_suffix(".windows.csv"), windows)
        print(f"Risk over time: {short(over_time)}")
    first = Path(table["path"].iloc[0])
    example = next((path for path in (data / first, data.parent / first) if path.exists()), data)
    print_next("explain", model, example, *(["--site", site] if site else []), "--out", "explanations")


def evaluate(
    model: Saved,
    data: Annotated[Path, typer.Argument(help="A manifest with labels and groups.")],
    out: Annotated[Path | None, typer.Option(help="By default, a folder in ./foldwise-runs/.")] = None,
    changes: Changes = None,
    distinct_ids: Annotated[
        bool, typer.Option("--distinct-ids", help="The same patient ID means another person here; match files only.")
    ] = False,
    allow_import: AllowImport = False,
) -> None:
    """Validate an ensemble on a new cohort, without the groups that it was fitted on."""
    from foldwise import validation
    from foldwise.study.loading import parse_overrides

    with progress_bars() as progress:
        settings = parse_overrides(changes or [])
        result = validation.evaluate(
            model, data, out, settings=settings, distinct_ids=distinct_ids, allow_import=allow_import, progress=progress
        )
    print_result(result)
    print_next("ui")


def explain(
    model: Saved,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    out: Annotated[Path, typer.Option(help="The folder for pictures and values.")] = Path("explanations"),
    method: Annotated[
        str, typer.Option(help="merged, lime, shap, ig, gradcam, cam, random, or a mix such as lime+cam.")
    ] = "merged",
    target: Annotated[str | None, typer.Option("--class", help="By default, the predicted class.")] = None,
    member: Annotated[str | None, typer.Option(help="Explain only this member, or this recipe's members.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    site: Site = None,
    facts: Facts = None,
    allow_import: AllowImport = False,
) -> None:
    """Draw what in each file supports or opposes a class."""
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems):
        raise InputError(
            f"Several files are named '{max(stems, key=stems.count)}'. Explain them into different folders."
        )
    from foldwise.explain import parts_of

    parts_of(method)
    stated, problems = stated_facts(facts, "explain", "poses", "images"), Problems()
    loaded = load_with(model, stated, allow_import)
    loaded = loaded.only(member) if member else loaded
    reader = loaded.blueprint.reader.at(site)
    for file in files:
        with problems.collect():
            reader.read(file)
    problems.raise_any()
    lines = []
    with progress_bars() as progress:
        advance = progress("Explaining")
        for done, file in enumerate(files, start=1):
            explanation = loaded.explain(file, method, target, seed, site=site, **stated["explain"])
            picture = short(explanation.save(out, file.stem))
            lines += [
                f"{picture}: '{explanation.class_name}' at {explanation.probability:.2f}",
                *_errors(explanation.facts),
                *explanation.notes,
            ]
            advance(done, len(files))
    print(*lines, sep="\n")
    print_next("audit", model)


def audit(
    model: Saved,
    data: Annotated[Path | None, typer.Argument(help="By default, the part that the study scored.")] = None,
    out: Annotated[Path | None, typer.Option(help="Where audit/ is made. By default, the study folder.")] = None,
    changes: Changes = None,
    allow_import: AllowImport = False,
) -> None:
    """Score each explanation method against a random control, and recommend one. Run it again to resume."""
    from foldwise import auditing
    from foldwise.report.audit import audit_notes, ranking_rows
    from foldwise.study.loading import parse_overrides

    def estimate(minutes: float) -> None:
        print(f"About {minutes:.1f} minutes of work, which the cores share.", file=sys.stderr)

    with progress_bars() as progress:
        settings = parse_overrides(changes or [])
        done = auditing.audit(
            model, data, out, settings=settings, allow_import=allow_import, progress=progress, on_estimate=estimate
        )
    for name, subject in done.results["subjects"].items():
        print(f"{name}:")
        print_table(ranking_rows(subject))
        print(subject["verdict"], *audit_notes(subject, done.results["planned_cases"]), "", sep="\n")
    print(f"Report: {short(done.folder / 'report.html')}")
    print_next("explain", model, "FILE", "--method", done.recommended or "merged")


def _errors(facts: dict[str, Any]) -> list[str]:
    return [
        f"{name}: {facts[name]['samples']} samples, with an error of {facts[name]['error']:.0%} of the map."
        for name in ("lime", "shap")
        if name in facts and facts[name]["error"] <= 1
    ]


def stated_facts(facts: list[str] | None, *sections: str) -> dict[str, Any]:
    from foldwise.study.follow_up import by_section
    from foldwise.study.loading import parse_overrides

    return by_section(parse_overrides(facts or []), sections)


def load_with(model: str, stated: dict[str, Any], allow_import: bool) -> "Model":
    from foldwise.model import load

    return load(model, allow_import=allow_import, poses=stated["poses"], images=stated["images"])
