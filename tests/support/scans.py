"""Tiny data sets, and the command line in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image

TINY_STUDY = {
    "data": {"manifest": "manifest.csv"},
    "split": {"folds": 2},
    "images": {"size": 40},
    "training": {"epochs": 8, "learning_rate": 0.01, "batch_size": 8, "augment": {"shift": 0.05, "mixup": 0}},
    "recipes": [{"architecture": "tiny-cnn"}, {"architecture": "tiny-cnn", "head": "gev"}],
    "fusion": {"generations": 3, "population": 10},
    "explain": {"cases": 0, "samples": 60, "segments": 12},
}


def write_scans(folder, patients=120, classes=("normal", "sick"), seed=0):
    """Noisy grey images, in which each class but the first has a square of its own colour."""
    generator = np.random.default_rng(seed)
    (folder / "scans").mkdir(parents=True)
    rows = []
    for patient in range(patients):
        index = patient % len(classes)
        for visit in range(1 + (patient % 5 == 0)):
            pixels = generator.normal(150, 25, (32, 48, 3))
            top, left = generator.integers(2, 20), generator.integers(2, 36)
            if index:
                pixels[top : top + 10, left : left + 10, index - 1] -= generator.uniform(20, 140)
            path = f"scans/secret-file-{patient:03d}-{visit}.png"
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / path)
            split = "test" if patient // len(classes) % 3 == 0 else "train"
            rows.append((path, classes[index], f"secret-patient-{patient:03d}", split, top, left))
    manifest = pd.DataFrame(rows, columns=["path", "label", "group", "split", "top", "left"])
    manifest.to_csv(folder / "manifest.csv", index=False)
    (folder / "tiny.yaml").write_text(yaml.safe_dump(TINY_STUDY))
    return manifest


def python(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **options)


def activated(**variables):
    """The environment of a shell in which this Python's programs are on the PATH."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables


def cli(*words, **options):
    return python("-P", "-m", "foldwise", *words, **options)
