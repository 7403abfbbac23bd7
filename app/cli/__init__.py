"""The command line. Commands import what they need as they run, so that `--help` is instant."""

import sys
from pathlib import Path

import typer

from foldwise.cli import fusion, models, studies
from foldwise.cohort.errors import FoldwiseError, InputError

app = typer.Typer(
    help="From labelled scans or pose recordings to a validated, explained and registered ensemble.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    studies.demo,
    studies.check,
    studies.run,
    studies.search,
    models.predict,
    models.evaluate,
    models.explain,
    models.audit,
    fusion.evolve,
    fusion.compare,
    models.ui,
):
    app.command()(command)


def main() -> None:
    # A study may name a network in a module beside the user, as it could under `python -m`.
    sys.path.append(str(Path.cwd()))
    try:
        app(prog_name="foldwise")
    except (FoldwiseError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
