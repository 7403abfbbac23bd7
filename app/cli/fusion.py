"""Fusion and comparison for models trained anywhere."""

from pathlib import Path
from typing import Annotated

import typer

from foldwise.cli.terminal import print_next, print_table, progress_bars, short

Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="PREDICTIONS...", help="Tables with a column for each model, or folders with a file for each."
    ),
]
Label = Annotated[str | None, typer.Option(help="The label column; for folders, the labels' file.")]
Group = Annotated[str | None, typer.Option(help="The patient column; for folders, the groups' file.")]
Positive = Annotated[str | None, typer.Option(help="The class whose probability a model's column holds.")]
Models = Annotated[list[str] | None, typer.Option("--model", help="Use only these models; repeat it.")]


def evolve(
    sources: Sources,
    out: Annotated[Path | None, typer.Option(help="The folder for the tree; with --tree, the table to write.")] = None,
    tree: Annotated[Path | None, typer.Option(help="Apply this saved tree instead of evolving one.")] = None,
    label: Label = None,
    group: Group = None,
    positive: Positive = None,
    models: Models = None,
    fitness: Annotated[str, typer.Option(help="roc_auc, pr_auc, log_loss or balanced_accuracy.")] = "roc_auc",
    budget: Annotated[int | None, typer.Option(help="The most models that the tree may use.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Evolve a fusion tree on held-out predictions, or apply one to new predictions."""
    from foldwise.cohort import validate
    from foldwise.ensembles import FusionSettings, Layout
    from foldwise.mlflow import WORKSPACE
    from foldwise.standalone import apply_tree, evolve_tree

    if tree:
        out = out or Path("fused.csv")
        print(f"Fused {apply_tree(tree, sources, Layout(label, group), out)} rows: {short(out)}")
        print_next("compare", out)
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


def compare(
    sources: Sources,
    baseline: Annotated[str | None, typer.Option(help="The model to test against; by default the first.")] = None,
    out: Annotated[Path | None, typer.Option(help="Also write every figure to this table.")] = None,
    label: Label = None,
    group: Group = None,
    positive: Positive = None,
    models: Models = None,
    threshold: Annotated[float, typer.Option(help="Of two classes, the positive one is called above this.")] = 0.5,
    resamples: int = 1000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Give intervals and tests for anyone's predictions."""
    from foldwise.cohort import check_output, write_table
    from foldwise.comparison import comparison
    from foldwise.ensembles import Layout, read_predictions
    from foldwise.report.findings import comparison_rows

    if out:
        check_output(out, sources)
    read = read_predictions(sources, Layout(label, group, positive, models or ()))
    by_name = dict(zip(read.names, read.probabilities.swapaxes(0, 1), strict=True))
    table = comparison(read.classes, read.labels, by_name, read.groups, baseline, seed, threshold, resamples)
    print(f"Read {read.summary}.")
    print_table(comparison_rows(table))
    print(f"Intervals are 95%. Tests are two-sided, against {baseline or read.names[0]}.")
    if out:
        write_table(out, table)
        print(f"Table: {short(out)}")
    print_next("evolve", *sources)
