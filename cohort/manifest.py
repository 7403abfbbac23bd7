"""A manifest or a folder, as one table with our column names."""

import os
from functools import cache
from pathlib import Path

import pandas as pd

from foldwise.cohort.errors import InputError, Problems
from foldwise.cohort.image_files import IMAGE_SUFFIXES, REFUSED_SUFFIXES, dicom_patient, is_dicom
from foldwise.cohort.labels import case_variants, one_spelling, with_plain_names
from foldwise.cohort.poses.formats import POSE_SUFFIXES, is_openpose_folder, is_pose_table
from foldwise.cohort.settings import DataSettings
from foldwise.cohort.tables import TABLE_SUFFIXES, USUAL_NAMES, find_column, names_any, read_table, row_list

LISTED = (*IMAGE_SUFFIXES, *POSE_SUFFIXES, *REFUSED_SUFFIXES)
NO_GROUP = (
    "Without patients, scans of one person could land in both training and test. Add a 'group' column to a "
    "manifest, or name yours with --set data.group=COLUMN. If each file is of a different person, say so "
    "with --set data.group=none."
)
MAX_SAMPLES = 200_000
SPLIT_WORDS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
# What exports write for an unknown ID. As one shared group, it would hide that a patient is on both sides.
UNKNOWN_IDS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}


def read_samples(source: Path, settings: DataSettings) -> pd.DataFrame:
    """One row for each sample. `path` is as the user wrote it, and `file` is where it is."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a manifest, or a folder of class folders.")
    if source.is_dir() and not is_openpose_folder(source):
        return with_plain_names(_list_folder(source))
    if source.suffix.lower() in TABLE_SUFFIXES and not is_pose_table(source):
        return with_plain_names(_read_manifest(source, settings))
    return pd.DataFrame({"path": [str(source)], "file": [source]}, index=[1])


def complete_for_training(
    samples: pd.DataFrame, source: Path, settings: DataSettings, problems: Problems
) -> pd.DataFrame:
    """Check the columns that only training needs."""
    samples = samples.copy()
    if is_ungrouped := (settings.group or "").casefold() == "none":
        samples["group"] = samples["path"]
    elif "group" not in samples and all(map(is_dicom, samples["file"])):
        with problems.collect():
            samples = with_plain_names(samples.assign(group=samples["file"].map(dicom_patient)))
    if "label" not in samples:
        cure = "Add one, or name yours with --set data.label=COLUMN"
        problems.append(f"{source} has no label column. {'Use a folder for each class' if source.is_dir() else cure}.")
    elif empty := list(samples.index[samples["label"] == ""]):
        problems.append(f"{source}, {row_list(empty)}: the label is empty. Fill it in or remove the row.")
    if "group" not in samples:
        problems.append(f"{source} has no group column. {NO_GROUP}")
    elif not is_ungrouped:
        problems += [f"{source}: {problem}" for problem in group_problems(samples["group"])]
    if "split" in samples:
        sides = samples["split"].str.casefold().map(SPLIT_WORDS)
        if odd := list(samples.index[sides.isna()]):
            problems.append(
                f"{source}, {row_list(odd)}: split is '{samples['split'][odd[0]]}'. Write train or test; "
                "validation is drawn from the train rows."
            )
        samples["split"] = sides
    return samples


def group_problems(groups: pd.Series) -> list[str]:
    problems = [
        f"the groups {' and '.join(map(repr, spellings))} differ only in case. "
        "Spell them one way if they are one patient, or rename one."
        for spellings in case_variants(groups)
    ]
    if empty := list(groups.index[groups.str.casefold().isin(UNKNOWN_IDS)]):
        problems.append(f"{row_list(empty)}: the group is empty or unknown. Fill it in or remove the row.")
    return problems


def _read_manifest(source: Path, settings: DataSettings) -> pd.DataFrame:
    stated = {"path": settings.path, "label": settings.label, "group": settings.group}
    if (settings.group or "").casefold() == "none":
        stated["group"] = None
    table = read_table(source, names_any(*stated.values()), MAX_SAMPLES)
    problems = Problems()
    roles = {}
    for role in USUAL_NAMES:
        with problems.collect(f"{source}: "):
            if column := find_column(table.columns, role, stated.get(role)):
                roles[role] = table[column]
    problems.raise_any()
    if "path" not in roles:
        raise InputError(
            f"{source} has no path column; it has {', '.join(table.columns)}. "
            "Name one 'path', or name yours with --set data.path=COLUMN."
        )
    samples = table.assign(**roles)
    samples["path"] = samples["path"].str.replace("\\", "/")
    samples["file"] = _locate(source, samples["path"])
    if "site" in samples:
        samples["site"] = one_spelling(samples["site"]).replace("", "(empty)")
    if "mask" in samples:
        samples["mask_file"] = [source.parent / mask.replace("\\", "/") for mask in samples["mask"]]
    return samples


def _locate(manifest: Path, paths: pd.Series) -> list[Path]:
    """An ID may stand for a file name. A bare one is also looked for in the folders beside the manifest."""

    @cache
    def by_stem(folder: Path, pattern: str) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for file in folder.glob(pattern):
            if file.name.lower().endswith(LISTED):
                found.setdefault(file.stem, []).append(file)
        return found

    files, problems = [], Problems()
    for row, path in paths.items():
        files.append(file := manifest.parent / path)
        if not path:
            problems.append(f"{manifest}, row {row}: the path is empty. Fill it in or remove the row.")
        elif not os.path.lexists(file) and not path.lower().endswith(LISTED):
            matches = by_stem(file.parent, "*").get(file.name) or by_stem(manifest.parent, "*/*").get(path) or [file]
            # A JSON or CSV file of the same name only describes an image.
            files[-1], *others = sorted([each for each in matches if each.suffix.lower() in IMAGE_SUFFIXES] or matches)
            if others:
                problems.append(
                    f"{manifest}, row {row}: '{path}' may be {files[-1]} or {others[0]}. Give its full path."
                )
    problems.raise_any()
    return files


def _list_folder(folder: Path) -> pd.DataFrame:
    files = [file.relative_to(folder) for file in _sample_files(folder)]
    if not files:
        raise InputError(f"{folder} holds no images or pose recordings.")
    if len(files) > MAX_SAMPLES:
        raise InputError(f"{folder} holds more than {MAX_SAMPLES:,} files, the limit.")
    samples = pd.DataFrame({"path": [file.as_posix() for file in files], "file": [folder / f for f in files]})
    if any(len(file.parts) > 1 for file in files):
        samples["label"] = [file.parts[0] if len(file.parts) > 1 else "" for file in files]
    return samples.set_axis(samples.index + 1)


def _sample_files(folder: Path) -> list[Path]:
    found = []
    for entry in sorted(folder.iterdir()):
        suffix = entry.suffix.lower()
        if entry.name.startswith((".", "__MACOSX", "DICOMDIR")):
            continue
        if entry.is_dir():
            found += [entry] if is_openpose_folder(entry) else _sample_files(entry)
        elif is_pose_table(entry) if suffix == ".csv" else entry.name.lower().endswith(LISTED) or is_dicom(entry):
            found.append(entry)
    return found
