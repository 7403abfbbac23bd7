"""How a pose file becomes windows of normalised positions: the same for training and prediction."""

import hashlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
from scipy.ndimage import median_filter

from foldwise.cohort.errors import InputError, Problems
from foldwise.cohort.poses.formats import MAX_FRAMES, Track, read_track
from foldwise.cohort.poses.layouts import LAYOUTS, Layout, layout_for, stated_layout
from foldwise.cohort.settings import PoseSettings, Settings
from foldwise.cohort.sources import Decoded, Source
from foldwise.cohort.tables import plain_name

RATE = 30
SMOOTHING_FRAMES = 5
TRUNKS_PER_UNIT = 4
MAX_WINDOWED_POINTS = 125_000_000


class TooShort(InputError):
    frames: int


class PoseReader(Settings):
    kind: Literal["skeletons"] = "skeletons"
    layout: Layout
    settings: PoseSettings

    @classmethod
    def for_files(cls, files: Sequence[Path], settings: PoseSettings) -> Self:
        """Take the stated layout, or that of the first readable file."""
        if settings.layout:
            return cls(layout=stated_layout(settings.layout), settings=settings)
        problems = Problems()
        for file in files:
            track = None
            with problems.collect():
                track = read_track(file, settings)
            if track and (layout := layout_for(track.joints, track.edges)):
                return cls(layout=layout, settings=settings)
            if track:
                raise InputError(
                    f"{file} has the joints {', '.join(track.joints)}, which fit none of the layouts "
                    f"{', '.join(LAYOUTS)}. Describe your own under poses.layout: parents, root, trunk, height."
                )
        raise InputError(*problems)

    def at(self, site: str | None) -> Self:
        """Every site's recordings are read alike."""
        return self

    def read(self, source: Source, identify: bool = False) -> Decoded:
        """Windows x frames x joints x 2, with y up and the root at the origin."""
        track = read_track(source, self.settings)
        recorded = self._select(track, source)
        fps = track.fps or self.settings.fps
        if not fps or not 0 < fps < np.inf:
            raise InputError(f"{source} doesn't state its frame rate. Give it, as in --set poses.fps=30.")
        frames, window = int((len(recorded) - 1) * RATE / fps + 1e-6) + 1, self.settings.window
        if frames > MAX_FRAMES:
            raise InputError(f"{source} has more than {MAX_FRAMES:,} frames, the limit. Cut it into parts.")
        if frames < window:
            error = TooShort(
                f"{source} has {max(frames, 0)} frames at {RATE} Hz, fewer than one window of {window}. "
                f"Leave it out, or train with a smaller poses.window."
            )
            error.frames = frames
            raise error
        if (frames - window) // self.settings.hop * window * len(self.layout.joints) > MAX_WINDOWED_POINTS:
            raise InputError(f"{source} gives more than 1 GB of windows, the limit. Cut it, or raise poses.hop.")
        xy, in_gap = _resample(recorded, fps, frames, self.settings.max_gap)
        starts = np.arange(0, frames - window + 1, self.settings.hop)
        gaps_before = np.concatenate([[0], in_gap.any(axis=1).cumsum()])
        kept = starts[gaps_before[starts + window] == gaps_before[starts]]
        if not len(kept):
            worst = self.layout.joints[in_gap.sum(axis=0).argmax()]
            raise InputError(
                f"{source} has a gap of over {self.settings.max_gap:g} s in every window, mostly of '{worst}'. "
                "Use a poses.layout without that joint, raise poses.max_gap, or leave the file out."
            )
        xy = self._normalise(median_filter(xy, SMOOTHING_FRAMES, mode="nearest", axes=0), in_gap, source)
        digest = hashlib.sha256(repr(fps).encode() + recorded.tobytes()).hexdigest()
        windows = xy.astype(np.float32)[kept[:, None] + np.arange(window)]
        return Decoded(windows, digest, kept / RATE, dropped=len(starts) - len(kept))

    def _select(self, track: Track, source: Source) -> np.ndarray:
        columns = {plain_name(joint): index for index, joint in enumerate(track.joints)}
        if missing := [joint for joint in self.layout.joints if plain_name(joint) not in columns]:
            raise InputError(
                f"{source} lacks the joint{'s' * (len(missing) > 1)} {', '.join(missing)}. "
                f"Rename its joints ({', '.join(track.joints)}), or use a poses.layout that fits them."
            )
        usable = np.isfinite(track.xy).all(axis=-1)
        if track.confidence is not None:
            usable &= track.confidence >= self.settings.min_confidence
        xy = np.where(usable[..., None], track.xy, np.nan)
        return xy[:, [columns[plain_name(joint)] for joint in self.layout.joints]]

    def _normalise(self, xy: np.ndarray, in_gap: np.ndarray, source: Source) -> np.ndarray:
        seen = np.where(in_gap[..., None], np.nan, xy)
        root = self.layout.landmark(seen, self.layout.root)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            trunk = np.nanmedian(np.linalg.norm(self.layout.landmark(seen, self.layout.trunk) - root, axis=-1))
        if not trunk > 0:
            raise InputError(f"{source} has a trunk of no length. Check the tracking and the layout's trunk.")
        origin = root[:, None] if self.settings.centre == "frame" else np.nanmedian(root, axis=0)
        return (xy - origin) * (1, -1) / (TRUNKS_PER_UNIT * trunk)


def _resample(xy: np.ndarray, fps: float, frames: int, max_gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate each joint at the common rate, and mark where that crossed too long a gap."""
    times = np.arange(frames) * fps / RATE
    resampled = np.zeros((frames, *xy.shape[1:]))
    in_gap = np.ones((frames, xy.shape[1]), bool)
    for joint in range(xy.shape[1]):
        seen = np.flatnonzero(~np.isnan(xy[:, joint, 0]))
        if len(seen):
            for axis in (0, 1):
                resampled[:, joint, axis] = np.interp(times, seen, xy[seen, joint, axis])
            bounds = np.concatenate([[-1], seen, [len(xy)]])
            before = bounds[np.searchsorted(bounds, times + 1e-6) - 1]
            after = bounds[np.searchsorted(bounds, times - 1e-6)]
            in_gap[:, joint] = after - before - 1 > max_gap * fps
    return resampled, in_gap
