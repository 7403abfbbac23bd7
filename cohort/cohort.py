"""Read, check and split a data set: everything that happens before training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.cohort.copies import join_copies
from foldwise.cohort.errors import InputError, Problems
from foldwise.cohort.images import ImageReader
from foldwise.cohort.items import Advance, ItemFile, Reader, decode_all, sites_of, unobserved
from foldwise.cohort.kept_parts import keep_parts
from foldwise.cohort.labels import encode, find_classes
from foldwise.cohort.manifest import complete_for_training, read_samples
from foldwise.cohort.poses.formats import is_pose_path
from foldwise.cohort.poses.reader import PoseReader, TooShort
from foldwise.cohort.settings import DataSettings, ImageSettings, PoseSettings, SplitSettings
from foldwise.cohort.sources import Decoded
from foldwise.cohort.splits import TEST, VALIDATION, assign_outer_parts, assign_parts, fold_names
from foldwise.cohort.storage import key_of
from foldwise.cohort.tables import row_list


@dataclass(frozen=True)
class Cohort:
    samples: pd.DataFrame
    """Sorted by path. Adds `part`, `digest`, and each sample's `first_item` and number of `items`."""
    classes: tuple[str, ...]
    positive: tuple[str, ...]
    folds: list[str]
    reader: Reader
    items: ItemFile
    notes: list[str]
    outer_parts: Sequence[pd.Series] = ()
    """Each sample's part in each outer fold."""

    def rows(self, *parts: str) -> np.ndarray:
        return np.flatnonzero(self.samples["part"].isin(parts))

    def labels(self, rows: np.ndarray) -> np.ndarray:
        return encode(self.samples["label"].iloc[rows], self.classes)

    def groups(self, rows: np.ndarray) -> np.ndarray:
        return self.samples["group"].to_numpy()[rows]

    def item_counts(self, rows: np.ndarray) -> np.ndarray:
        return self.samples["items"].to_numpy()[rows]

    def item_indices(self, rows: np.ndarray) -> np.ndarray:
        counts = self.item_counts(rows)
        offsets = self.samples["first_item"].to_numpy()[rows] - (counts.cumsum() - counts)
        return np.repeat(offsets, counts) + np.arange(counts.sum())

    def content_key(self, rows: np.ndarray) -> str:
        """Changes with what networks see of these rows, and with nothing else."""
        is_by_site = self.reader.kind == "images" and any(region.site for region in self.reader.regions)
        columns = ["digest", "site"] if is_by_site else ["digest"]
        return key_of(self.reader, *(list(self.samples[column].iloc[rows]) for column in columns))

    def fingerprint(self) -> str:
        return key_of(self.samples[["digest", "label", "group"]].to_numpy())

    def summary(self) -> dict[str, Any]:
        """Counts only: no patient or file is named."""
        return {
            "kind": self.reader.kind,
            "classes": self.classes,
            "positive": self.positive,
            "input_shape": self.items.item_shape,
            "fingerprint": self.fingerprint(),
            "outer_folds": len(self.outer_parts),
            **count_samples(self.samples, self.classes, [*self.folds, VALIDATION, TEST]),
        }


def count_samples(samples: pd.DataFrame, classes: Sequence[str], parts: Sequence[str]) -> dict[str, Any]:
    def counted(rows: pd.DataFrame) -> dict[str, Any]:
        labels = {name: int((rows["label"] == name).sum()) for name in classes}
        return {"samples": len(rows), "groups": rows["group"].nunique(), "labels": labels}

    def by_part(rows: pd.DataFrame) -> dict[str, Any]:
        return {part: counted(rows[rows["part"] == part]) for part in parts if (rows["part"] == part).any()}

    return counted(samples) | {
        "copies": int(samples.duplicated("digest").sum()),
        "windows": int(samples["items"].sum()),
        "dropped_windows": int(samples["dropped"].sum()),
        "parts": by_part(samples),
        "sites": {site: by_part(rows) for site, rows in samples.groupby("site")} if "site" in samples else {},
    }


def kind_of(source: Path, data: DataSettings) -> str:
    """Whether most of the samples are `images` or `skeletons`."""
    return _kind(read_samples(source, data))


def load_cohort(
    source: Path,
    item_path: Path,
    data: DataSettings,
    split: SplitSettings,
    images: ImageSettings,
    poses: PoseSettings,
    seed: int,
    advance: Advance = unobserved,
) -> Cohort:
    """Decode every file into `item_path`, and raise all the problems found as one error."""
    problems = Problems()
    samples = complete_for_training(read_samples(source, data), source, data, problems)
    can_split = not problems
    samples = samples.sort_values("path", kind="stable")
    if "label" in samples:
        with problems.collect(f"{source}: "):
            classes, positive = find_classes(filter(None, samples["label"]), data.positive)
    files = list(samples["file"])
    try:
        reader: Reader = (
            ImageReader.for_files(files, sites_of(samples), images)
            if _kind(samples) == "images"
            else PoseReader.for_files(files, poses)
        )
    except InputError as error:
        raise InputError(*problems, *error.problems) from error
    where = "" if source.is_dir() else f"{source.name}, row {{}}: "
    samples, items = _decode(samples, reader, item_path, where, problems, advance)
    outer: list[pd.Series] = []
    if can_split:
        notes = join_copies(samples, data.near_copies, problems) + _notes(samples)
        samples = samples.reset_index(drop=True)
        with problems.collect(f"{source}: "):
            if split.outer_folds:
                samples["part"], *outer = assign_outer_parts(samples, split, seed)
                samples["outer_fold"] = 1 + np.argmax([parts == TEST for parts in outer], axis=0)
            else:
                samples["part"] = (keep_parts if split.keep else assign_parts)(samples, split, seed)
    problems.raise_any()
    return Cohort(samples, classes, positive, fold_names(split.folds), reader, items, notes, outer)


def _kind(samples: pd.DataFrame) -> str:
    return "skeletons" if samples["file"].map(is_pose_path).mean() > 0.5 else "images"


def _decode(
    samples: pd.DataFrame, reader: Reader, path: Path, where: str, problems: Problems, advance: Advance
) -> tuple[pd.DataFrame, ItemFile]:
    facts, short = [], []
    items = ItemFile(path, (), "uint8")
    with path.open("wb") as stream:
        for row, decoded in zip(samples.index, decode_all(reader, samples, identify=True), strict=True):
            if isinstance(decoded, InputError):
                problems += [where.format(row) + problem for problem in decoded.problems]
                short += [decoded.frames] if isinstance(decoded, TooShort) else []
                facts.append(Decoded(np.empty(0), f"unread {row}").facts)
            else:
                stream.write(decoded.items.tobytes())
                items = ItemFile(path, decoded.items.shape[1:], decoded.items.dtype.name)
                facts.append(decoded.facts)
            advance(len(facts), len(samples))
    if len(short) > 1:
        problems.append(
            f"The shortest recording has {min(short)} frames. To keep all, poses.window must not exceed that."
        )
    found = pd.DataFrame(facts, samples.index)
    return samples.assign(**found, first_item=found["items"].cumsum() - found["items"]), items


def _notes(samples: pd.DataFrame) -> list[str]:
    notes = []
    if "site" in samples:
        sites = samples.groupby("group")["site"].nunique()
        if shared := list(sites.index[sites > 1]):
            rows = sorted(samples.index[samples["group"] == shared[0]])
            notes.append(
                f"{len(shared)} group IDs, such as that of {row_list(rows)}, occur at several sites. Each is kept as "
                "one group; if they are different people, put the site in the ID."
            )
    if dropped := samples["dropped"].sum():
        notes.append(f"{dropped} windows with long gaps were dropped, and {samples['items'].sum()} kept.")
    return notes
