"""The command line. Commands import what they need as they run, so that `--help` is instant."""

import _thread
import atexit
import errno
import gc
import sys
import threading
from pathlib import Path

import typer

from foldwise.cli import deployment, fusion, models, studies
from foldwise.cohort import MEMORY_ADVICE, FoldwiseError, InputError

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
    studies.tune,
    studies.search,
    models.predict,
    models.evaluate,
    models.explain,
    models.audit,
    fusion.evolve,
    fusion.compare,
    deployment.promote,
    deployment.rollback,
    deployment.serve,
    deployment.ui,
):
    app.command()(command)


def _repeat_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, of which Matplotlib runs many."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    sys.unraisablehook = _repeat_interrupt
    # The last collections would take a second to free what the system is about to.
    atexit.register(gc.freeze)
    # A study may name a network in a module beside the user, as it could under `python -m`.
    sys.path.append(str(Path.cwd()))
    try:
        app(prog_name="foldwise")
    except (FoldwiseError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        print(f"Error: {error}" + ". Make room, and run the same command again to resume." * is_full, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        sys.exit(f"Error: out of memory. {MEMORY_ADVICE}")
