"""Commands that use a saved ensemble."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foldwise.cli.terminal import print_next, print_table, progress_bars, short
from foldwise.cohort.errors import InputError, Problems

if TYPE_CHECKING:
    from foldwise.model import Model

Saved = Annotated[str, typer.Argument(metavar="MODEL", help="A study folder, or a URI such as models:/ecg/1.")]
AllowImport = Annotated[bool, typer.Option("--allow-import", help="Import the code of a custom network.")]
Facts = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Describe the new files, as in poses.fps=25 or data.path=scan."),
]


def predict(
    model: Saved,
    data: Annotated[Path, typer.Argument(help="A manifest, a folder or one file.")],
    out: Annotated[Path, typer.Option(help="The table to write.")] = Path("predictions.csv"),
    facts: Facts = None,
    allow_import: AllowImport = False,
) -> None:
    """Write each sample's class and probabilities."""
    from foldwise.cohort.tables import check_output, write_table

    check_output(out, [data])
    with progress_bars() as progress:
        table, windows = _load(model, facts, allow_import).predict_with_windows(
            data, _stated(facts, "data"), progress("Predicting")
        )
    write_table(out, table)
    print_table([["Predicted", "Samples"], *([str(k), str(n)] for k, n in table["predicted"].value_counts().items())])
    print(f"Predictions: {short(out)}")
    if windows is not None:
        write_table(over_time := out.with_suffix(".windows.csv"), windows)
        print(f"Risk over time: {short(over_time)}")
    first = Path(table["path"].iloc[0])
    example = next((path for path in (data / first, data.parent / first) if path.exists()), data)
    print_next("explain", model, example, "--out", "explanations")


def explain(
    model: Saved,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    out: Annotated[Path, typer.Option(help="The folder for pictures and values.")] = Path("explanations"),
    method: Annotated[str, typer.Option(help="merged, lime or ig.")] = "merged",
    target: Annotated[str | None, typer.Option("--class", help="By default, the predicted class.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    facts: Facts = None,
    allow_import: AllowImport = False,
) -> None:
    """Draw what in each file supports or opposes a class."""
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems):
        raise InputError(
            f"Several files are named '{max(stems, key=stems.count)}'. Explain them into different folders."
        )
    loaded, problems = _load(model, facts, allow_import), Problems()
    for file in files:
        with problems.collect():
            loaded.blueprint.reader.read(file)
    problems.raise_any()
    lines = []
    with progress_bars() as progress:
        advance = progress("Explaining")
        for done, file in enumerate(files, start=1):
            explanation = loaded.explain(file, method, target, seed)
            picture = short(explanation.save(out, file.stem))
            lines += [
                f"{picture}: '{explanation.class_name}' at {explanation.probability:.2f}",
                *explanation.notes,
            ]
            advance(done, len(files))
    print(*lines, sep="\n")


def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve MLflow's UI for this workspace, to this machine only."""
    from foldwise.mlflow.store import become_ui

    become_ui(port)


def _stated(facts: list[str] | None, section: str) -> dict[str, Any]:
    from foldwise.study.loading import parse_overrides

    stated = parse_overrides(facts or [])
    if others := [key for key in stated if not key.startswith(("data.", "poses."))]:
        raise InputError(f"'{others[0]}' is fixed by training. Only data.* and poses.* can be set for new files.")
    return {key.partition(".")[2]: value for key, value in stated.items() if key.startswith(section)}


def _load(model: str, facts: list[str] | None, allow_import: bool) -> "Model":
    from foldwise.model import load

    return load(model, allow_import=allow_import, poses=_stated(facts, "poses"))
