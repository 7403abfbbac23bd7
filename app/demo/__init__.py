"""Synthetic data sets in which the cause of each label is known."""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from foldwise.cohort import InputError, atomic
from foldwise.demo import ecg, infants

NOTICE = "SYNTHETIC.txt"
_MAKERS = {"images": ecg.make_samples, "skeletons": infants.make_samples}


def write_demo(kind: str, folder: Path, groups: int | None = None) -> Path:
    """Write the data, unless they are there, and return their study file."""
    if not folder.exists():
        with atomic(folder) as partial:
            partial.mkdir()
            pd.DataFrame(_MAKERS[kind](partial, *filter(None, [groups]))).to_csv(partial / "manifest.csv", index=False)
            (partial / NOTICE).write_text("Drawn at random by `foldwise demo`. No real person is behind these files.\n")
            (partial / f"demo-{kind}.yaml").write_bytes((files(__package__) / f"{kind}.yaml").read_bytes())
    if not (study := folder / f"demo-{kind}.yaml").exists():
        raise InputError(f"{folder} exists, but doesn't hold the {kind} demo. Choose another --out.")
    return study
