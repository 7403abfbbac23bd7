"""Results go to standard output, and progress to standard error. Users' text is never read as markup."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table

Advance = Callable[[int, int], None]
Changes = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting.")]
LOGGED_STEPS = 10


@contextmanager
def progress_bars() -> Iterator[Callable[[str], Advance]]:
    console = Console(stderr=True)
    columns = (
        "{task.description}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        "left",
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, speed_estimate_period=3600, disable=not console.is_terminal) as bars:

        def start(stage: str) -> Advance:
            identifier = bars.add_task(stage, total=None)
            task = bars.tasks[-1]

            def advance(done: int, total: int) -> None:
                before = task.percentage
                bars.update(identifier, completed=done, total=total)
                is_new_step = before // LOGGED_STEPS != task.percentage // LOGGED_STEPS
                # A log file can't redraw a bar, so it gets a line now and then.
                if not console.is_terminal and is_new_step and (task.finished or (task.elapsed or 0) > 20):
                    left = f", about {task.time_remaining:.0f} s left" if task.time_remaining else ""
                    print(f"{stage}: {task.percentage:.0f}% after {task.elapsed:.0f} s{left}", file=sys.stderr)

            return advance

        try:
            yield start
        except KeyboardInterrupt:
            print("Stopped. Finished work is kept; run the same command again to go on.", file=sys.stderr)
            raise


def print_table(rows: Sequence[Sequence[str]]) -> None:
    table = Table(*rows[0], box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows[1:]:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(table)


def short(path: Path) -> str:
    return os.path.relpath(path) if path.resolve().is_relative_to(Path.cwd()) else str(path)


def print_next(*words: str | Path) -> None:
    """Name the program as it was started, since `make demo` leaves it off the PATH."""
    program = Path(sys.argv[0])
    is_listed = str(program.parent) in os.get_exec_path() or program.name != "foldwise"
    parts = [short(word) if isinstance(word, Path) else word for word in ("foldwise" if is_listed else program, *words)]
    print(f"Next: {shlex.join(parts)}")
