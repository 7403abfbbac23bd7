"""Trackers' files, each read into the same `Track`."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from foldwise.cohort.errors import InputError
from foldwise.cohort.poses.layouts import LAYOUTS
from foldwise.cohort.settings import PoseSettings
from foldwise.cohort.sources import MAX_FILE_BYTES, Source, content_of
from foldwise.cohort.tables import as_numbers, find_column, row_list, split_rows, table_below_header

POSE_SUFFIXES = {".npz", ".csv", ".json"}
MAX_FRAMES = 1_000_000
MISSING_CELLS = ["", "nan", "na", "n/a", "#n/a", "null", "none"]
DEEPLABCUT_COORDINATES = ("x", "y", "likelihood")
_COORDINATE = re.compile(r"(.+?)[_ -]([xy])", re.IGNORECASE)
_OPENPOSE_FRAME = re.compile(r"(.*?)(\d+)_keypoints\.json")


@dataclass(frozen=True)
class Track:
    """One person's joints in every frame: y down, NaN where missing."""

    xy: np.ndarray
    joints: list[str]
    confidence: np.ndarray | None = None
    fps: float | None = None
    edges: np.ndarray | None = None


def is_openpose_folder(path: Path) -> bool:
    return path.is_dir() and any(path.glob("*_keypoints.json"))


def is_pose_path(path: Path) -> bool:
    return path.suffix.lower() in POSE_SUFFIXES or is_openpose_folder(path)


def is_pose_table(path: Path) -> bool:
    """Tells a tracker's CSV from a manifest."""
    with path.open("rb") as stream:
        top = stream.read(20_000).decode("utf-8-sig", errors="replace")
    rows = [re.split(r'["\s]*[,;\t|]["\s]*', line.strip('" ')) for line in top.splitlines()]
    return any(_is_pose_header(row) and not find_column(row, "path") for row in rows)


def read_track(source: Source, settings: PoseSettings) -> Track:
    try:
        if isinstance(source, Path) and source.is_dir():
            return _read_openpose(source, settings)
        content = content_of(source)
        if content.startswith(b"PK"):
            return _read_npz(content, str(source))
        if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
            return _read_mmpose(json.loads(content), str(source), settings)
        return _read_csv(content, str(source), settings)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, BadZipFile, RecursionError) as error:
        raise InputError(
            f"{source} is damaged, or not a pose recording that foldwise reads ({type(error).__name__}: {error}). "
            "Give .npz, In-Motion CSV, DeepLabCut CSV, MMPose JSON, or a folder of OpenPose JSON files."
        ) from error


def _read_npz(content: bytes, name: str) -> Track:
    with np.load(io.BytesIO(content)) as stored:
        if sum(entry.file_size for entry in stored.zip.infolist()) > MAX_FILE_BYTES:
            raise InputError(f"{name} unpacks to more than the limit of 1 GB. Cut it into shorter recordings.")
        xy, joints = stored["xy"].astype(float), [str(joint) for joint in stored["joint_names"]]
        confidence, fps, edges = (stored.get(key) for key in ("confidence", "fps", "edges"))
    if xy.shape[1:] != (len(joints), 2) or (confidence is not None and confidence.shape != xy.shape[:2]):
        raise InputError(f"{name}: xy must be frames x {len(joints)} joints x 2, and confidence frames x joints.")
    if edges is not None and not (edges.shape[1:] == (2,) and np.isin(edges, range(len(joints))).all()):
        raise InputError(f"{name}: edges must be pairs of joint indices, counted from 0.")
    return Track(xy, joints, confidence, None if fps is None else float(fps.item()), edges)


def _is_pose_header(row: list[str]) -> bool:
    return "coords" in map(str.casefold, row) or sum(bool(_COORDINATE.fullmatch(cell)) for cell in row) >= 4


def _read_csv(content: bytes, name: str, settings: PoseSettings) -> Track:
    rows = split_rows(content, name, _is_pose_header)
    # DeepLabCut names its header rows in the column of frame numbers.
    first = next((at for row in rows[:30] for at, cell in enumerate(row) if cell.casefold() == "coords"), 0)
    rows = [row[first:] + row[:first] for row in rows] if first else rows
    heads = {row[0].casefold(): row for row in rows[:30] if row}
    if "coords" in heads and "bodyparts" in heads:
        return _read_deeplabcut(rows[rows.index(heads["coords"]) :], heads, name, settings)
    table = table_below_header(rows, name, _is_pose_header)
    columns = {(m[1].casefold(), m[2].lower()): m[0] for m in map(_COORDINATE.fullmatch, table.columns) if m}
    joints = [joint for joint, axis in columns if axis == "x" and (joint, "y") in columns]
    if not joints:
        raise ValueError("no columns such as nose_x and nose_y")
    xy = _numbers(table[[columns[joint, axis] for joint in joints for axis in "xy"]], name)
    xy = xy.reshape(len(table), -1, 2)
    if settings.frame_size:
        xy *= settings.frame_size
    elif np.nanmax(np.abs(xy)) <= 1.5:
        raise InputError(
            f"{name} gives fractions of the picture's width and height, which distort the body unless the "
            "video is square. Give its size, as in --set poses.frame_size=[1920,1080]."
        )
    counter = [column for column in table.columns if column.casefold() == "frame"]
    frames = _numbers(table[counter], name)[:, 0] if counter else np.arange(len(table))
    return Track(_by_frame(xy, frames, name), joints)


def _read_deeplabcut(rows: list[list[str]], heads: dict[str, list[str]], name: str, settings: PoseSettings) -> Track:
    width = len(rows[0])
    table = pd.DataFrame([(row + [""] * width)[:width] for row in rows[1:] if any(row)], dtype=object)
    table[[at for at, cell in enumerate(rows[0]) if cell.casefold() not in ("coords", *DEEPLABCUT_COORDINATES)]] = ""
    values = _numbers(table.set_axis(table.index + len(heads) + 1), name)
    owners = heads.get("individuals", [""] * width)
    columns = {
        (owner, joint, coordinate.casefold()): index
        for index, (owner, joint, coordinate) in enumerate(zip(owners, heads["bodyparts"], rows[0], strict=False))
        if coordinate.casefold() in DEEPLABCUT_COORDINATES and owner != "single"
    }
    people, joints = (list(dict.fromkeys(key[level] for key in columns)) for level in (0, 1))
    picks = [[[columns[p, j, c] for c in DEEPLABCUT_COORDINATES] for j in joints] for p in people]
    seen = [[person for person in frame if not np.isnan(person).all()] for frame in values[:, picks]]
    # Individuals keep their columns here, so a stated one is followed even while others are out of sight.
    frames = list(values[:, picks]) if isinstance(settings.person, int) else seen
    return _follow(frames, values[:, 0], joints, name, settings)


def _read_openpose(folder: Path, settings: PoseSettings) -> Track:
    files = [match for file in sorted(folder.iterdir()) if (match := _OPENPOSE_FRAME.fullmatch(file.name))]
    files = [match for match in files if not match[0].startswith(".")]
    if len({match[1] for match in files}) != 1:
        raise InputError(f"{folder} must hold the *_keypoints.json files of exactly one video.")
    frames = [
        [np.reshape(person["pose_keypoints_2d"], (-1, 3)) for person in json.loads(content)["people"]]
        for content in (content_of(folder / match[0]) for match in files)
    ]
    count = max((len(person) for people in frames for person in people), default=0)
    if count not in (18, 25):
        raise InputError(f"{folder} has {count} joints a person. Track with OpenPose's BODY_25 or COCO model.")
    for person in (person for people in frames for person in people):
        person[person[:, 2] == 0, :2] = np.nan
    numbers = np.array([int(match[2]) for match in files])
    return _follow(frames, numbers, LAYOUTS[f"openpose{count}"].joints, str(folder), settings)


def _read_mmpose(content: Any, name: str, settings: PoseSettings) -> Track:
    if isinstance(content, dict) and "annotations" in content:
        raise InputError(f"{name} is a COCO annotation of still images. Give a tracker's output for a video.")
    if isinstance(content, dict) and "people" in content:
        raise InputError(f"{name} is one frame from OpenPose. Give the folder that holds all the frames.")
    # MMPose's inferencer writes the bare list of frames, which names no joints.
    meta, entries = ({}, content) if isinstance(content, list) else (content["meta_info"], content["instance_info"])
    frames = [[_mmpose_person(instance) for instance in entry["instances"]] for entry in entries]
    names = meta.get("keypoint_id2name")
    joints = [str(names[str(index)]) for index in range(len(names))] if names else LAYOUTS["coco"].joints
    numbers = np.array([entry["frame_id"] for entry in entries])
    track = _follow(frames, numbers, joints, name, settings)
    edges = np.array(meta["skeleton_links"]) if meta.get("skeleton_links") else None
    return Track(track.xy, joints, track.confidence, edges=edges)


def _mmpose_person(instance: dict[str, Any]) -> np.ndarray:
    points = np.array(instance["keypoints"], float)
    # Lifted 3-D poses have z up, and y in depth: keep the front view.
    xy = points[:, [0, 2]] * (1, -1) if points.shape[1] == 3 else points
    return np.column_stack([xy, instance.get("keypoint_scores", np.ones(len(xy)))])


def _follow(frames: Sequence[Any], numbers: np.ndarray, joints: list[str], name: str, settings: PoseSettings) -> Track:
    """Keep one of each frame's people, who come as joints x (x, y, confidence)."""
    chosen = np.full((len(frames), len(joints), 3), np.nan)
    for index, people in enumerate(frames):
        if settings.person is None and len(people) > 1:
            raise InputError(
                f"{name} has {len(people)} people in frame {numbers[index]:.0f}. Say whom to follow: "
                "--set poses.person=largest, or a position in the file such as poses.person=0."
            )
        if settings.person == "largest" and len(people):
            chosen[index] = max(people, key=lambda person: np.nansum(np.nanvar(person[:, :2], axis=0)))
        elif isinstance(position := settings.person or 0, int) and 0 <= position < len(people):
            chosen[index] = people[position]
    filled = _by_frame(chosen, numbers, name)
    return Track(filled[..., :2], joints, filled[..., 2])


def _by_frame(values: np.ndarray, numbers: np.ndarray, name: str) -> np.ndarray:
    """Order rows by frame number, with NaN for skipped frames."""
    if not np.array_equal(numbers, np.round(numbers)) or len(set(numbers)) < len(numbers):
        raise InputError(f"{name} has missing, fractional or repeated frame numbers. Give each frame one row.")
    if np.ptp(numbers) >= MAX_FRAMES:
        raise InputError(f"{name} spans more than {MAX_FRAMES:,} frames, the limit. Cut it into parts.")
    filled = np.full((int(np.ptp(numbers)) + 1, *values.shape[1:]), np.nan)
    filled[(numbers - numbers.min()).astype(int)] = values
    return filled


def _numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    values = as_numbers(table).to_numpy(float, copy=True)
    for row, column in np.argwhere(np.isnan(values)):
        if (cell := table.iat[row, column]).casefold() not in MISSING_CELLS:
            raise InputError(f"{name}, {row_list([table.index[row]])}: '{cell}' is not a number. Correct it.")
    return values
