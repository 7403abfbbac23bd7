"""The errors that foldwise raises on purpose."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

SHOWN_KINDS, SHOWN_ALIKE = 30, 8
MEMORY_ADVICE = "Lower compute.jobs, training.batch_size or images.size, and run the same command again."


class FoldwiseError(Exception):
    """A failure that the message fully explains, so the command line shows no traceback."""


class InputError(FoldwiseError, ValueError):
    """Bad input. Each problem names its file, row or key, and the cure."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        # Problems with one cure are of one kind, and a common kind must not hide the others.
        kinds: dict[str, list[str]] = {}
        for problem in self.problems:
            kinds.setdefault(problem.rpartition(". ")[2], []).append(problem)
        lines = []
        for alike in list(kinds.values())[:SHOWN_KINDS]:
            lines += [f"- {problem}" for problem in alike[:SHOWN_ALIKE]]
            lines += [f"  and {len(alike) - SHOWN_ALIKE} more like these"] * (len(alike) > SHOWN_ALIKE)
        if others := sum(map(len, list(kinds.values())[SHOWN_KINDS:])):
            lines.append(f"- and {others} more")
        return "\n".join([f"{len(self.problems)} problems:", *lines])


class Problems(list[str]):
    """Gathers problems from independent checks, so that the user sees them all at once."""

    @contextmanager
    def collect(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.extend(prefix + problem for problem in error.problems)

    def raise_any(self) -> None:
        if self:
            raise InputError(*dict.fromkeys(self))


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or lists them."""
    choices = sorted(known)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices[:25])}{', ...' if len(choices) > 25 else ''}."
