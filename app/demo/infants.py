"""Synthetic infant movement. In an abnormal recording one wrist or ankle trembles; its `mask` names it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from foldwise.cohort import LAYOUTS

FPS, FRAMES = 30, 240
LAYOUT = LAYOUTS["infant"]
PLANTED = ("right_wrist", "left_wrist", "right_ankle", "left_ankle")
# Each bone's length in pixels, its direction in degrees (y down), and how far it swings. Left mirrors right.
BONES = {
    "upper_neck": (22, -90, 3),
    "nose": (28, -90, 8),
    "head_top": (34, -90, 3),
    "pelvis": (115, 90, 2),
    "right_ear": (26, 185, 3),
    "right_shoulder": (38, 180, 3),
    "right_elbow": (52, 150, 25),
    "right_wrist": (48, 210, 35),
    "right_hip": (24, 170, 3),
    "right_knee": (62, 120, 18),
    "right_ankle": (58, 80, 25),
}
BONES |= {
    name.replace("right", "left"): (size, 180 - angle, swing)
    for name, (size, angle, swing) in BONES.items()
    if "right" in name
}


def make_samples(folder: Path, infants: int = 120) -> Iterator[dict[str, str]]:
    generator = np.random.default_rng(0)
    (folder / "recordings").mkdir()
    for infant in range(infants):
        planted = str(generator.choice(PLANTED)) if infant % 5 < 2 else ""
        for visit in range(1 + (infant % 4 == 0)):
            path = f"recordings/synthetic-{infant:03d}-{visit}.npz"
            np.savez(folder / path, xy=_move(generator, planted), joint_names=LAYOUT.joints, fps=FPS)
            label = "abnormal" if planted else "normal"
            yield {"path": path, "label": label, "group": f"synthetic-{infant:03d}", "mask": planted}


def _move(generator: np.random.Generator, planted: str) -> np.ndarray:
    scale, tilt = generator.uniform(0.8, 1.2), generator.normal(0, 5)
    joints = {"thorax": np.tile(generator.uniform(200, 400, 2), (FRAMES, 1))}
    for name, (length, direction, swing) in BONES.items():
        wander = gaussian_filter1d(generator.normal(size=FRAMES), 12)
        degrees = direction + tilt + swing * wander / wander.std()
        if name == planted:
            phase = 2 * np.pi * generator.uniform(2, 3) * np.arange(FRAMES) / FPS
            degrees += generator.uniform(8, 22) * np.sin(phase)
        bone = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        joints[name] = joints[LAYOUT.parents[name]] + scale * length * bone
    xy = np.stack([joints[name] for name in LAYOUT.joints], axis=1)
    return (xy + generator.normal(0, 0.7, xy.shape)).astype(np.float32)
