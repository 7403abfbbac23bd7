"""Commands that check data or run a study."""

import json
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foldwise.cli.terminal import Changes, print_next, print_table, progress_bars, short
from foldwise.cohort import InputError

if TYPE_CHECKING:
    from foldwise.pipeline import Result

Source = Annotated[
    Path, typer.Argument(metavar="STUDY.yaml|DATA", help="A study file, manifest or folder of class folders.")
]
Out = Annotated[Path | None, typer.Option(help="The study folder. By default it is made in ./foldwise-runs/.")]
Preset = Annotated[
    str | None, typer.Option(help="quick, standard (the default), ecg-paper, skin-paper or infant-paper.")
]
SHOWN_TRIALS = 5
Dev = Annotated[bool, typer.Option("--dev", help="Keep the test part sealed, and score the validation part.")]


class Kind(StrEnum):
    images = "images"
    skeletons = "skeletons"


def demo(kind: Annotated[Kind, typer.Argument()] = Kind.images, out: Out = None, changes: Changes = None) -> None:
    """Run a whole study on synthetic data. It downloads nothing."""
    from foldwise.demo import write_demo
    from foldwise.mlflow import WORKSPACE

    out = out or WORKSPACE / f"demo-{kind}"
    run(write_demo(kind, out / "synthetic-data"), out, None, changes)


def check(
    source: Source,
    out: Annotated[Path | None, typer.Option(help="The contact sheet's folder; by default ./foldwise-runs/.")] = None,
    preset: Preset = None,
    changes: Changes = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Read every file, and show the counts, the planned parts and all problems."""
    from foldwise import pipeline
    from foldwise.report.findings import outlook, part_rows
    from foldwise.study.loading import parse_overrides

    try:
        with progress_bars() as progress:
            summary = pipeline.check(
                source, out, preset=preset, settings=parse_overrides(changes or []), progress=progress
            )
    except InputError as error:
        if as_json:
            print(json.dumps({"problems": error.problems}, indent=1))
        raise
    if as_json:
        print(json.dumps(summary | {"problems": []}, indent=1))
        return
    first, second, _ = summary["input_shape"]
    seen = (
        f"{second} x {first} pixels" if summary["kind"] == "images" else f"windows of {first} frames x {second} joints"
    )
    print(f"Read {summary['samples']} samples of {summary['groups']} groups. Networks will see {seen}.")
    print_table(part_rows(summary))
    positive = [f"Positive: {', '.join(summary['positive'])}."] if summary["positive"] else []
    print(*positive, *summary["notes"], outlook(summary), "No problems found.", sep="\n")
    if sheet := summary["contact_sheet"]:
        print(f"Look for names and printed diagnoses in {short(Path(sheet))}, and hide any with images.regions.")
    options = [word for change in changes or [] for word in ("--set", change)]
    print_next("run", source, *(["--preset", preset] if preset else []), *options)


def run(source: Source, out: Out = None, preset: Preset = None, changes: Changes = None, dev: Dev = False) -> None:
    """Train, fuse, score, explain and register an ensemble. Run it again to resume."""
    from foldwise import pipeline

    _carry_out(pipeline.run, source, out, preset, changes, dev)


def tune(source: Source, out: Out = None, preset: Preset = None, changes: Changes = None) -> None:
    """Search a recipe's settings on the folds, and write the best as study files. Run it again to resume."""
    from foldwise import tuning
    from foldwise.study.loading import parse_overrides

    with progress_bars() as progress:
        done = tuning.tune(source, out, preset=preset, settings=parse_overrides(changes or []), progress=progress)
    trials = sorted(done.results["trials"], key=lambda trial: (-trial["folds"], trial["loss"]))[:SHOWN_TRIALS]
    columns = [{key: t[key] for key in ("trial", "fate", "folds", "loss", "roc_auc")} | t["settings"] for t in trials]
    print_table(
        [[key, *(f"{c[key]:.3g}" if isinstance(c[key], float) else str(c[key]) for c in columns)] for key in columns[0]]
    )
    print("", done.results["finding"], "", f"The best trial in the recipe's place: {short(done.best)}", sep="\n")
    print(f"The best trials beside all recipes:   {short(done.ensemble)}")
    print_next("run", done.ensemble, "--out", done.folder.parent)


def search(source: Source, out: Out = None, preset: Preset = None, changes: Changes = None, dev: Dev = False) -> None:
    """Evolve graph networks for pose recordings, and run the study with the winners."""
    from foldwise import pipeline

    _carry_out(pipeline.search, source, out, preset, changes, dev)


def _carry_out(
    start: Callable[..., "Result"],
    source: Path,
    out: Path | None,
    preset: str | None,
    changes: list[str] | None,
    dev: bool,
) -> None:
    from foldwise.study.loading import parse_overrides

    with progress_bars() as progress:
        result = start(source, out, preset=preset, settings=parse_overrides(changes or []), dev=dev, progress=progress)
    print_result(result)
    print(f"Model:  {result.model_uri}")
    print_next("ui")


def print_result(result: "Result") -> None:
    from foldwise.report.findings import HEADLINE_METRICS, cautions, finding, score_rows, site_finding

    results = result.results
    rows = score_rows(results[results["scored_part"]], HEADLINE_METRICS)
    # Short intervals keep the table within 80 columns.
    print_table([[cell.replace(" to ", "-") for cell in row] for row in rows])
    print("", finding(results), *site_finding(results), *cautions(results), *results["notes"], "", sep="\n")
    print(f"Tree:   {results['fusion']['formula']}")
    print(f"Report: {short(result.folder / 'report.html')}")
