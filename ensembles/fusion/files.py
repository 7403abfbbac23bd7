"""Other models' predictions: a table with a column for each model, or folders with a file for each."""

import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.cohort.errors import InputError, Problems, suggest
from foldwise.cohort.labels import encode, find_classes, with_plain_names
from foldwise.cohort.manifest import group_problems
from foldwise.cohort.tables import (
    USUAL_NAMES,
    as_numbers,
    find_column,
    names_any,
    plain_name,
    read_table,
    row_list,
)
from foldwise.ensembles.fusion.inputs import as_probabilities, check_size

ARRAY_SUFFIXES = (".npy", ".pt")
LABEL_FILES = {"label", "labels", "gt", "y", "target", "targets"}
GROUP_FILES = {"group", "groups"}
_NOT_MODELS = {plain_name(name) for names in USUAL_NAMES.values() for name in names}
_NOT_MODELS |= {"id", "index", "row", "sample", "sampleid", "fold", "part", "predicted"}


@dataclass(frozen=True)
class Predictions:
    names: list[str]
    probabilities: np.ndarray
    """Rows x models x classes."""
    classes: tuple[str, ...]
    known: pd.DataFrame
    """The columns that aren't models, with `label` and `group` where they are given."""

    @property
    def labels(self) -> np.ndarray:
        return encode(self.known["label"], self.classes)

    @property
    def groups(self) -> np.ndarray:
        return self.known["group"].to_numpy() if "group" in self.known else np.arange(len(self.known))


@dataclass(frozen=True)
class Layout:
    """What the user, or a saved tree, says about the files. The rest is found."""

    label: str | None = None
    group: str | None = None
    positive: str | None = None
    models: Sequence[str] = ()
    classes: tuple[str, ...] = ()
    """Known when a tree is applied; then labels are not needed."""


def read_predictions(sources: Sequence[Path], layout: Layout) -> Predictions:
    """Several sources are stacked, row after row."""
    if missing := [source for source in sources if not source.exists()]:
        raise InputError(*(f"{source} does not exist. Check the path." for source in missing))
    if all(source.is_dir() for source in sources):
        return _read_folders(sources, layout)
    if any(source.is_dir() or source.suffix in ARRAY_SUFFIXES for source in sources):
        raise InputError("Give either tables, or folders that hold one .npy or .pt file for each model.")
    return _read_tables(sources, layout)


def _read_tables(sources: Sequence[Path], layout: Layout) -> Predictions:
    is_header = names_any(
        layout.label,
        layout.group,
        *layout.models,
        *(f"{m}:{c}" for m in layout.models for c in layout.classes),
    )
    tables = {source: read_table(source, is_header) for source in sources}
    problems, known = Problems(), {}
    for source, table in tables.items():
        with problems.collect(f"{source}: "):
            roles = {role: find_column(table.columns, role, getattr(layout, role)) for role in ("label", "group")}
            others = [c for c in table.columns if plain_name(c) in _NOT_MODELS and c not in roles.values()]
            known[source] = with_plain_names(table[others].assign(**{role: table[c] for role, c in roles.items() if c}))
            tables[source] = table.drop(columns=[*others, *filter(None, roles.values())])
            if not layout.classes:
                _check_known(known[source])
    problems.raise_any()
    joined = pd.concat(known.values(), ignore_index=True)
    if not layout.classes and "group" in joined and joined["group"].isna().any():
        raise InputError(f"Only some of {', '.join(map(str, sources))} have a group column. Add it to the others.")
    classes = layout.classes or _find_classes(joined["label"], layout, sources)
    first = _model_columns(tables[sources[0]], classes, sources[0])
    names = list(layout.models) or list(first)
    check_size(len(names), len(names) * len(joined) * len(classes), str(sources[0]))
    blocks = []
    for source, table in tables.items():
        columns = {plain_name(name): each for name, each in _model_columns(table, classes, source).items()}
        columns |= _model_columns(table, classes, source)
        models = []
        for name in names:
            with problems.collect():
                if not (own := columns.get(name) or columns.get(plain_name(name))):
                    raise InputError(
                        f"{source} has no predictions of the model '{name}'. {suggest(name, table.columns)}"
                    )
                models.append(_from_columns(table, own, classes, f"{source}, model '{name}'"))
        problems.raise_any()
        blocks.append(np.stack(models, axis=1))
    return Predictions(names, np.concatenate(blocks), classes, joined)


def _check_known(known: pd.DataFrame) -> None:
    if "label" not in known:
        raise InputError("there is no label column. Name one 'label', or name yours with --label.")
    if empty := list(known.index[known["label"] == ""]):
        raise InputError(f"{row_list(empty)}: the label is empty. Fill it in or remove the row.")
    if "group" in known and (problems := group_problems(known["group"])):
        raise InputError(*problems)


def _find_classes(labels: pd.Series, layout: Layout, sources: Sequence[Path]) -> tuple[str, ...]:
    try:
        return find_classes(labels, [layout.positive] if layout.positive else [], "--positive CLASS")[0]
    except InputError as error:
        raise InputError(*(f"{sources[0]}: {problem}" for problem in error.problems)) from error


def _model_columns(table: pd.DataFrame, classes: Sequence[str], source: Path) -> dict[str, dict[str | None, str]]:
    """Each model's columns by class. `model:class` and `model_class` name a class; a bare name doesn't."""
    by_case = {name.casefold(): name for name in classes}
    suffixes = "|".join(map(re.escape, sorted(classes, key=len, reverse=True)))
    matches = {column: re.fullmatch(rf"(.+?)([:_. -])({suffixes})", column, re.IGNORECASE) for column in table.columns}
    stems = [match[1] for match in matches.values() if match]
    # `model_0` and `model_1` beside `model_2` are three models, not two classes.
    numbered = {column.rstrip("0123456789")[:-1] for column, match in matches.items() if not match}
    models: dict[str, dict[str | None, str]] = {}
    for column, match in matches.items():
        is_one_class = match and (
            match[2] == ":" or (stems.count(match[1]) == len(classes) and match[1] not in numbered)
        )
        if match and (is_one_class or not match[3].isdigit()):
            models.setdefault(match[1], {})[by_case[match[3].casefold()]] = column
        elif as_numbers(table[[column]].head(200)).notna().any(axis=None):
            models.setdefault(column, {})[None] = column
    if not models:
        raise InputError(f"{source} has no column of probabilities. Add one for each model.")
    return models


def _from_columns(table: pd.DataFrame, columns: dict[str | None, str], classes: Sequence[str], name: str) -> np.ndarray:
    is_one_of_two = len(classes) == 2 and len(columns) == 1
    if not is_one_of_two and set(columns) != set(classes):
        raise InputError(f"{name} needs one column for each class, named MODEL:CLASS, for {', '.join(classes)}.")
    ordered = list(columns.values()) if is_one_of_two else [columns[label] for label in classes]
    try:
        probabilities = as_probabilities(as_numbers(table[ordered]).to_numpy(float), name, table.index.to_numpy())
    except InputError as error:
        raise InputError(f"{error} If it is no model, list the models with --model.") from error
    return probabilities[:, ::-1] if set(columns) == {classes[0]} else probabilities


def _read_folders(folders: Sequence[Path], layout: Layout) -> Predictions:
    label_files, group_files = (
        [Path(p) for p in stated.split(",")] if stated else [] for stated in (layout.label, layout.group)
    )
    beside = {path.resolve() for path in label_files + group_files}
    files = [
        {
            f.stem: f
            for f in sorted(folder.iterdir())
            if f.suffix in ARRAY_SUFFIXES and f.name[0] != "." and f.resolve() not in beside
        }
        for folder in folders
    ]
    label_files = label_files or [f for each in files for stem, f in each.items() if stem.casefold() in LABEL_FILES]
    group_files = group_files or [f for each in files for stem, f in each.items() if stem.casefold() in GROUP_FILES]
    names = list(layout.models) or [stem for stem in files[0] if stem.casefold() not in LABEL_FILES | GROUP_FILES]
    check_size(len(names), sum(f.stat().st_size for each in files for f in each.values()) // 8, str(folders[0]))
    blocks = [_read_folder(folder, each, names) for folder, each in zip(folders, files, strict=True)]
    if len({block.shape[2] for block in blocks}) > 1:
        raise InputError(f"The folders {', '.join(map(str, folders))} differ in their number of classes.")
    probabilities = np.concatenate(blocks)
    rows, _, count = probabilities.shape
    known = pd.DataFrame({"row": np.arange(1, rows + 1)})
    for role, paths in (("label", label_files), ("group", group_files)):
        if paths:
            values = np.concatenate([_read_column(path) for path in paths])
            if len(values) != rows:
                raise InputError(f"{paths[0]} has {len(values)} {role}s, but the predictions have {rows} rows.")
            known[role] = values
    if not layout.classes and not label_files:
        raise InputError(f"{folders[0]} holds no labels.npy or labels.pt. Add one, or give yours with --label FILE.")
    classes = layout.classes or _classes_in_order(known["label"], layout, label_files, count)
    if count != len(classes):
        raise InputError(f"{folders[0]} has probabilities for {count} classes, but there are {len(classes)}.")
    return Predictions(names, probabilities, classes, known)


def _classes_in_order(labels: pd.Series, layout: Layout, files: Sequence[Path], count: int) -> tuple[str, ...]:
    """An array has no header, so its columns must be the classes 0, 1, 2 and so on."""
    classes = tuple(str(index) for index in range(count))
    if labels.nunique() == 1:
        raise InputError(f"{files[0]} has only one class. Add samples of another class.")
    if set(labels) != set(classes) or layout.positive not in (None, "1"):
        raise InputError(
            f"{files[0]} must number the predictions' classes from 0 to {count - 1}, each occurring, with 1 as "
            f"the positive one of two. It has {', '.join(sorted(set(labels))[:12])}."
        )
    return classes


def _read_folder(folder: Path, files: dict[str, Path], names: Sequence[str]) -> np.ndarray:
    problems, models = Problems(), {}
    for name in names:
        with problems.collect():
            if name not in files:
                raise InputError(f"{folder} has no {name}.npy or {name}.pt. Add that model's predictions.")
            models[files[name]] = as_probabilities(_read_array(files[name]), str(files[name]))
    shapes = [values.shape for values in models.values()]
    usual = max(shapes, key=shapes.count, default=(0, 0))
    problems += [
        f"{file} has {values.shape[0]} rows of {values.shape[1]} classes, but others have {usual[0]} of {usual[1]}. "
        "Predict the same samples, in one order."
        for file, values in models.items()
        if values.shape != usual
    ]
    problems.raise_any()
    return np.stack(list(models.values()), axis=1)


def _read_column(path: Path) -> np.ndarray:
    values = np.atleast_1d(_read_array(path).squeeze())
    if values.dtype.kind in "US" and values.ndim == 1:
        return values.astype(str)
    if values.dtype.kind not in "biuf" or values.ndim > 2 or not np.array_equal(values, values.astype(float).round()):
        raise InputError(f"{path} must hold one whole number for each row, or one-hot rows, and no NaN.")
    return (values.argmax(axis=1) if values.ndim == 2 else values).astype(np.int64).astype(str)


def _read_array(path: Path) -> np.ndarray:
    try:
        if path.suffix != ".pt":
            return np.asarray(np.load(path, allow_pickle=False))
        import torch

        tensor = torch.load(path, map_location="cpu", weights_only=True).detach()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    except (
        OSError,
        ValueError,
        EOFError,
        RuntimeError,
        AttributeError,
        KeyError,
        pickle.UnpicklingError,
    ) as error:
        raise InputError(f"{path} is missing, damaged, or not one plain array or tensor. Save it as one.") from error
