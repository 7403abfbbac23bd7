"""Predictions in folders, with one .npy or .pt file for each model."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.cohort import InputError, Problems
from foldwise.ensembles.fusion.files.predictions import Layout, Predictions
from foldwise.ensembles.fusion.inputs import as_probabilities, check_size

ARRAY_SUFFIXES = (".npy", ".pt")
LABEL_FILES = {"label", "labels", "gt", "y", "target", "targets"}
GROUP_FILES = {"group", "groups"}


def read_folders(folders: Sequence[Path], layout: Layout) -> Predictions:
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
