"""Fusion for models trained anywhere."""

from pathlib import Path
from typing import Annotated

import typer

from foldwise.cli.terminal import print_next, print_table, progress_bars, short


def evolve(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="PREDICTIONS...",
            help="Tables with a column for each model, or folders with a file for each.",
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="The folder for the tree; with --tree, the table to write.")] = None,
    tree: Annotated[Path | None, typer.Option(help="Apply this saved tree instead of evolving one.")] = None,
    label: Annotated[str | None, typer.Option(help="The label column; for folders, the labels' file.")] = None,
    group: Annotated[str | None, typer.Option(help="The patient column; for folders, the groups' file.")] = None,
    positive: Annotated[str | None, typer.Option(help="The class whose probability a model's column holds.")] = None,
    models: Annotated[list[str] | None, typer.Option("--model", help="Use only these models; repeat it.")] = None,
    fitness: Annotated[str, typer.Option(help="roc_auc, pr_auc, log_loss or balanced_accuracy.")] = "roc_auc",
    budget: Annotated[int | None, typer.Option(help="The most models that the tree may use.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Evolve a fusion tree on held-out predictions, or apply one to new predictions."""
    from foldwise.cohort.settings import validate
    from foldwise.ensembles import FusionSettings
    from foldwise.ensembles.fusion.files import Layout
    from foldwise.mlflow import WORKSPACE
    from foldwise.standalone import apply_tree, evolve_tree

    if tree:
        out = out or Path("fused.csv")
        print(f"Fused {apply_tree(tree, sources, Layout(label, group), out)} rows: {short(out)}")
        return
    settings = validate(FusionSettings, {"fitness": fitness, "budget": budget})
    with progress_bars() as progress:
        layout = Layout(label, group, positive, models or ())
        done = evolve_tree(
            sources,
            layout,
            settings,
            seed,
            out or WORKSPACE / f"{sources[0].resolve().stem}-tree",
            progress("Evolving"),
        )
    rows = [[f"{each['cost']:g}", f"{each['quality']:.4f}", each["formula"]] for each in done.front]
    print(f"Read {done.summary}.")
    print_table([["Models", f"{fitness} (fitted rows)", "Best tree at that cost"], *rows])
    print(f"Chosen: {done.formula}", done.reason, f"Tree: {short(done.tree)}", sep="\n")
    print_next("evolve", "NEW_PREDICTIONS", "--tree", done.tree, "--out", "fused.csv")
