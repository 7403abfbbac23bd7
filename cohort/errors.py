"""The errors that foldwise raises on purpose."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

SHOWN_PROBLEMS = 30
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
        lines = [f"- {problem}" for problem in self.problems[:SHOWN_PROBLEMS]]
        if len(self.problems) > SHOWN_PROBLEMS:
            lines.append(f"- and {len(self.problems) - SHOWN_PROBLEMS} more")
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
