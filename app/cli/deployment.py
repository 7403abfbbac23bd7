"""Commands for the registry and the servers."""

from pathlib import Path
from typing import Annotated

import typer

from foldwise.cli.models import AllowImport, Facts, Saved, load_with, stated_facts
from foldwise.cli.terminal import print_next, progress_bars
from foldwise.mlflow import LOOPBACK

Alias = Annotated[str, typer.Option(help="The alias that moves.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]


def promote(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished study's folder.")],
    name: Annotated[str | None, typer.Option(help="The registered model; by default the study's name.")] = None,
    alias: Alias = "champion",
    on: Annotated[Path | None, typer.Option(metavar="DATA", help="Compare on these data, not the test part.")] = None,
    override: Annotated[str | None, typer.Option(metavar="REASON", help="Promote although a check fails.")] = None,
    facts: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Of DATA, as in data.group=mrn.")
    ] = None,
    allow_import: AllowImport = False,
) -> None:
    """Move an alias to a study's ensemble, if it reproduces, meets the minimums and is no worse than the last."""
    from foldwise import promotion

    columns = stated_facts(facts, "data")["data"]
    with progress_bars() as progress:
        done = promotion.promote(
            folder, name, alias, on=on, columns=columns, override=override, allow_import=allow_import, progress=progress
        )
    print(*(check.line for check in done.checks), done.decision, sep="\n")
    print_next("serve", done.model_uri)


def rollback(name: Annotated[str, typer.Argument(help="The registered model.")], alias: Alias = "champion") -> None:
    """Move an alias back to the version that it had before."""
    from foldwise import promotion

    done = promotion.rollback(name, alias)
    print(done.decision, "A running server keeps its version until it is restarted.")
    print_next("serve", done.model_uri)


def serve(
    model: Saved,
    port: Port = 5001,
    host: Annotated[str, typer.Option(help="There is no login, so any other address needs a proxy.")] = LOOPBACK,
    facts: Facts = None,
    allow_import: AllowImport = False,
) -> None:
    """Answer requests with raw files, to this machine only unless told otherwise."""
    from foldwise import mlflow

    def announce() -> None:
        print(f"Serving {model} at http://{host}:{port}, with MLflow's /invocations and /health. Stop it with Ctrl-C.")
        print(f"Next: curl --data-binary @FILE http://{host}:{port}/predict", flush=True)

    mlflow.serve(load_with(model, stated_facts(facts, "poses", "images"), allow_import), host, port, announce)


def ui(port: Port = 5000) -> None:
    """Serve MLflow's UI for this workspace, to this machine only."""
    from foldwise.mlflow import become_ui

    become_ui(port)
