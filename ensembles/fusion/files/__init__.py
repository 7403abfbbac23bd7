"""Other models' predictions: a table with a column for each model, or folders with a file for each."""

from collections.abc import Sequence
from pathlib import Path

from foldwise.cohort import InputError
from foldwise.ensembles.fusion.files.folders import ARRAY_SUFFIXES, read_folders
from foldwise.ensembles.fusion.files.predictions import Layout, Predictions
from foldwise.ensembles.fusion.files.tables import read_tables

__all__ = ["Layout", "Predictions", "read_predictions"]


def read_predictions(sources: Sequence[Path], layout: Layout) -> Predictions:
    """Several sources are stacked, row after row."""
    if missing := [source for source in sources if not source.exists()]:
        raise InputError(*(f"{source} does not exist. Check the path." for source in missing))
    if all(source.is_dir() for source in sources):
        return read_folders(sources, layout)
    if any(source.is_dir() or source.suffix in ARRAY_SUFFIXES for source in sources):
        raise InputError("Give either tables, or folders that hold one .npy or .pt file for each model.")
    return read_tables(sources, layout)
