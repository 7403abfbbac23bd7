"""The classes of a task, and which of them are positive."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from foldwise.cohort.errors import InputError, suggest

MAX_CLASSES = 100
PLAINLY_POSITIVE = {"1", "1.0", "true", "yes", "positive"}
PLAINLY_NEGATIVE = {"normal", "healthy", "control", "negative", "benign"}


def find_classes(
    labels: Iterable[str], positive: Sequence[str] = (), option: str = "--set data.positive=CLASS"
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The classes and the positive ones. Of two classes the positive one comes last."""
    classes = sorted(set(labels))
    # YAML reads a label such as `[masked]` as a list of one word.
    positive = [f"[{name}]" if name not in classes and f"[{name}]" in classes else name for name in positive]
    if len(classes) < 2:
        raise InputError(f"There is only one class, {classes}. Add samples of another class.")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"There are {len(classes)} classes; the limit is {MAX_CLASSES}. Check the label column.")
    problems = [
        f"The labels {' and '.join(map(repr, spellings))} differ only in case. Spell them one way."
        for spellings in case_variants(classes)
    ]
    problems += [
        f"The positive class '{name}' is not a label. {suggest(name, classes)}"
        for name in positive
        if name not in classes
    ]
    if set(positive) == set(classes):
        problems.append("Every class is named as positive. Leave at least one out.")
    if problems:
        raise InputError(*problems)
    if len(classes) > 2:
        return tuple(classes), tuple(positive)
    chosen = set(positive) or {
        name
        for name, other in (classes, classes[::-1])
        if name.casefold() in PLAINLY_POSITIVE or other.casefold() in PLAINLY_NEGATIVE
    }
    if len(chosen) != 1:
        raise InputError(f"Is '{classes[0]}' or '{classes[1]}' the positive class? Say so with {option}.")
    return tuple(sorted(classes, key=lambda name: name in chosen)), tuple(chosen)


def with_plain_names(table: pd.DataFrame) -> pd.DataFrame:
    """Make labels and groups that look alike equal: accents have two encodings, and exports pad with NUL."""
    named = table.filter(["label", "group"])
    return table.assign(**named.map(lambda name: unicodedata.normalize("NFC", name).strip("\0 ")))


def case_variants(names: Iterable[str]) -> list[list[str]]:
    """Sets of names that differ only in letter case or width."""
    spellings: dict[str, list[str]] = {}
    for name in sorted(set(names)):
        spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), []).append(name)
    return [same for same in spellings.values() if len(same) > 1]


def one_spelling(cells: pd.Series) -> pd.Series:
    """Of names that differ only in case, the commonest stands for all."""
    counts = cells.value_counts()
    return cells.replace({name: max(same, key=counts.get) for same in case_variants(counts.index) for name in same})


def encode(labels: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    return pd.Index(classes).get_indexer(list(labels)).astype(np.int64)
