"""Manifests, image and pose readers, splits, and the error that bad input raises."""

from foldwise.cohort.errors import FoldwiseError, InputError
from foldwise.cohort.settings import DataSettings, ImageSettings, PoseSettings, Settings, SplitSettings

__all__ = [
    "DataSettings",
    "FoldwiseError",
    "ImageSettings",
    "InputError",
    "PoseSettings",
    "Settings",
    "SplitSettings",
]
